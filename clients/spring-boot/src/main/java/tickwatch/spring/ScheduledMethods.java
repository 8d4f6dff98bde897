package tickwatch.spring;

import io.micrometer.observation.ObservationRegistry;
import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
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

/** Finds the {@code @Scheduled} methods, and has Spring tell of their runs. */
final class ScheduledMethods implements SchedulingConfigurer, Surveyed {
    private final ListableBeanFactory beans;
    private final MethodRuns runs;
    private final Surveyor surveyor;
    private ScheduledTaskRegistrar registrar;
    private ScheduledAnnotationBeanPostProcessor annotated;
    private SchedulerPools pools;
    private Instant began;

    ScheduledMethods(ListableBeanFactory beans, MethodRuns runs, Surveyor surveyor) {
        this.beans = beans;
        this.runs = runs;
        this.surveyor = surveyor;
    }

    @Override
    public void configureTasks(ScheduledTaskRegistrar tasks) {
        Guard.attempt("watch the @Scheduled methods", () -> {
            registrar = tasks;
            annotated = beans.getBean(ScheduledAnnotationBeanPostProcessor.class);
            pools = new SchedulerPools(beans, tasks);
            began = Instant.now();
            observe();
            surveyor.follow(this);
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
        registry.observationConfig().observationHandler(runs);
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
        byMethod.forEach((name, tasks) -> {
            Schedule schedule =
                    Schedule.oneOf(tasks.stream().map(this::schedule).toList());
            String pool = pools.nameFor(tasks.get(0));
            // On a pool, a task's next run waits for its last to end. On virtual threads it does not.
            jobs.put(name, new Job(schedule, pool, pool == null ? null : "skip"));
        });
        return jobs;
    }

    private Schedule schedule(Task task) {
        if (task instanceof CronTask cron) {
            // The trigger has no getter for its zone.
            ZoneId zone = (ZoneId) new DirectFieldAccessor(cron.getTrigger()).getPropertyValue("zoneId");
            return Schedule.cron(
                    cron.getExpression(), "spring", Objects.requireNonNullElse(zone, ZoneId.systemDefault()));
        }
        if (task instanceof IntervalTask interval) {
            return Schedule.interval(
                    task instanceof FixedDelayTask ? "fixed_delay" : "every",
                    interval.getIntervalDuration(),
                    began.plus(interval.getInitialDelayDuration()));
        }
        return Schedule.NONE;
    }

    @Override
    public Map<String, Load> pools() {
        return pools.loads();
    }
}
