package tickwatch.spring;

import org.quartz.Scheduler;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.context.SmartLifecycle;
import tickwatch.reporting.Guard;
import tickwatch.reporting.QuartzJobs;
import tickwatch.reporting.Reporter;

/** Finds the Quartz schedulers. Boot's own hook for this is in a different package in 3 and 4. */
final class QuartzSchedulers implements SmartLifecycle {
    private final ListableBeanFactory beans;
    private final Reporter reporter;
    private volatile boolean started;

    QuartzSchedulers(ListableBeanFactory beans, Reporter reporter) {
        this.beans = beans;
        this.reporter = reporter;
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
            QuartzJobs jobs = new QuartzJobs();
            for (Scheduler scheduler : beans.getBeansOfType(Scheduler.class).values()) {
                scheduler.getListenerManager().addJobListener(new QuartzListener(reporter));
                jobs.add(scheduler, 0);
            }
            reporter.watch(jobs);
        });
    }

    /** It stays started, so that the jobs that are finishing still report. */
    @Override
    public void stop() {}

    @Override
    public boolean isRunning() {
        return started;
    }
}
