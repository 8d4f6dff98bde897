package tickwatch.spring;

import io.micrometer.observation.ObservationRegistry;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;
import org.springframework.scheduling.annotation.SchedulingConfigurer;
import org.springframework.scheduling.config.CronTask;
import org.springframework.scheduling.config.FixedDelayTask;
import org.springframework.scheduling.config.IntervalTask;
import org.springframework.scheduling.config.ScheduledTask;
import org.springframework.scheduling.config.ScheduledTaskRegistrar;
import org.springframework.scheduling.config.Task;
import tickwatch.reporting.Guard;
import tickwatch.reporting.Job;
import tickwatch.reporting.Load;
import tickwatch.reporting.Reporter;
import tickwatch.reporting.Surveyed;

/** Finds the {@code @Scheduled} methods, and has Spring tell of their runs. */
final class ScheduledMethods implements SchedulingConfigurer, Surveyed {
    private final ListableBeanFactory beans;
    private final Reporter reporter;
    private ScheduledTaskRegistrar registrar;
    private ScheduledAnnotationBeanPostProcessor annotated;
    private SchedulerPools pools;
    private long beganMs;

    ScheduledMethods(ListableBeanFactory beans, Reporter reporter) {
        this.beans = beans;
        this.reporter = reporter;
    }

    @Override
    public void configureTasks(ScheduledTaskRegistrar tasks) {
        Guard.attempt("watch the @Scheduled methods", () -> {
            registrar = tasks;
            annotated = beans.getBean(ScheduledAnnotationBeanPostProcessor.class);
            pools = new SchedulerPools(beans, tasks);
            beganMs = System.currentTimeMillis();
            observe();
            reporter.watch(this);
        });
    }

    /** Actuator gives the registrar its registry, before or after this. Without Actuator there is none. */
    private void observe() {
        ObservationRegistry registry = registrar.getObservationRegistry();
        if (registry == null) {
            registry = beans.getBeanProvider(ObservationRegistry.class).getIfUnique();
        }
        // `isNoop` would also be true of a registry that has no handler yet.
        if (registry == null || registry == ObservationRegistry.NOOP) {
            registry = ObservationRegistry.create();
        }
        registry.observationConfig().observationHandler(new MethodRuns(reporter));
        registrar.setObservationRegistry(registry);
    }

    @Override
    public Map<String, Job> jobs() {
        // Spring tells of no runs of tasks that were added in code, so they would always be missed.
        Set<ScheduledTask> unobserved = registrar.getScheduledTasks();
        Map<String, List<Task>> byMethod = new HashMap<>();
        for (ScheduledTask scheduled : annotated.getScheduledTasks()) {
            if (!unobserved.contains(scheduled)) {
                Task task = scheduled.getTask();
                byMethod.computeIfAbsent(task.getRunnable().toString(), name -> new ArrayList<>())
                        .add(task);
            }
        }
        Map<String, Job> jobs = new HashMap<>();
        byMethod.forEach((name, tasks) ->
                jobs.put(name, Job.oneOf(tasks.stream().map(this::job).collect(Collectors.toList()))));
        return jobs;
    }

    private Job job(Task task) {
        String pool = pools.nameFor(task);
        // On a pool, a task's next run waits for its last to end. On virtual threads it does not.
        return schedule(task).with("pool", pool).with("concurrency", pool == null ? null : "skip");
    }

    private Job schedule(Task task) {
        if (task instanceof CronTask) {
            CronTask cron = (CronTask) task;
            // The trigger has no getter for its zone.
            ZoneId zone = (ZoneId) new DirectFieldAccessor(cron.getTrigger()).getPropertyValue("zoneId");
            return Job.cron(cron.getExpression(), "spring", zone == null ? ZoneId.systemDefault() : zone);
        }
        if (task instanceof IntervalTask) {
            IntervalTask interval = (IntervalTask) task;
            return Job.interval(
                            task instanceof FixedDelayTask,
                            interval.getIntervalDuration().toMillis())
                    .firstDueIn(interval.getInitialDelayDuration().toMillis(), beganMs);
        }
        return Job.UNSCHEDULED;
    }

    @Override
    public Map<String, Load> pools() {
        return pools.loads();
    }
}
