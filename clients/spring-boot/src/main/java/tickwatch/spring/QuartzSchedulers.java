package tickwatch.spring;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.quartz.CronTrigger;
import org.quartz.JobKey;
import org.quartz.Scheduler;
import org.quartz.SchedulerException;
import org.quartz.SimpleTrigger;
import org.quartz.Trigger;
import org.quartz.impl.matchers.GroupMatcher;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.context.SmartLifecycle;

/** Finds the Quartz schedulers and their jobs. Boot's own hook for this is in a different package in 3 and 4. */
final class QuartzSchedulers implements SmartLifecycle {
    private final ListableBeanFactory beans;
    private final QuartzRuns runs;
    private final Surveyor surveyor;
    private volatile boolean started;

    QuartzSchedulers(ListableBeanFactory beans, QuartzRuns runs, Surveyor surveyor) {
        this.beans = beans;
        this.runs = runs;
        this.surveyor = surveyor;
    }

    /** Just before Spring starts the schedulers. */
    @Override
    public int getPhase() {
        return DEFAULT_PHASE - 1;
    }

    @Override
    public void start() {
        started = true;
        Guard.attempt("watch the Quartz jobs", () -> {
            for (Scheduler scheduler : beans.getBeansOfType(Scheduler.class).values()) {
                scheduler.getListenerManager().addJobListener(runs);
                surveyor.follow(new Watched(scheduler));
            }
        });
    }

    /** It stays started, so that the jobs that are finishing still report. */
    @Override
    public void stop() {}

    @Override
    public boolean isRunning() {
        return started;
    }

    private record Watched(Scheduler scheduler) implements Surveyed {
        @Override
        public Map<String, Job> jobs() throws SchedulerException {
            Map<String, Job> jobs = new HashMap<>();
            for (JobKey key : scheduler.getJobKeys(GroupMatcher.anyJobGroup())) {
                List<Schedule> schedules = new ArrayList<>();
                for (Trigger trigger : scheduler.getTriggersOfJob(key)) {
                    schedules.add(schedule(trigger));
                }
                Job job = new Job(Schedule.oneOf(schedules), scheduler.getSchedulerName(), null);
                jobs.put(QuartzRuns.nameOf(key), job);
            }
            return jobs;
        }

        /** None where tickwatch would expect runs that Quartz does not owe. */
        private Schedule schedule(Trigger trigger) throws SchedulerException {
            if (trigger.getCalendarName() != null
                    || trigger.getNextFireTime() == null
                    || scheduler.getTriggerState(trigger.getKey()) == Trigger.TriggerState.PAUSED) {
                return Schedule.NONE;
            }
            if (trigger instanceof CronTrigger cron && cron.getStartTime().getTime() <= System.currentTimeMillis()) {
                return Schedule.cron(
                        cron.getCronExpression(), "quartz", cron.getTimeZone().toZoneId());
            }
            if (trigger instanceof SimpleTrigger simple && simple.getRepeatCount() != 0) {
                Duration period = Duration.ofMillis(simple.getRepeatInterval());
                return Schedule.interval("every", period, simple.getStartTime().toInstant());
            }
            return Schedule.NONE;
        }

        @Override
        public Map<String, Load> pools() throws SchedulerException {
            int size = scheduler.getMetaData().getThreadPoolSize();
            Load load = new Load(size, scheduler.getCurrentlyExecutingJobs().size(), null);
            return size > 0 ? Map.of(scheduler.getSchedulerName(), load) : Map.of();
        }
    }
}
