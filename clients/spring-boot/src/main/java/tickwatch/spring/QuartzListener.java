package tickwatch.spring;

import org.quartz.JobExecutionContext;
import org.quartz.JobExecutionException;
import org.quartz.JobListener;
import tickwatch.reporting.Guard;
import tickwatch.reporting.QuartzRuns;
import tickwatch.reporting.Reporter;

/** Hears of Quartz's runs. Quartz would not run a job whose listener threw. */
final class QuartzListener implements JobListener {
    private final QuartzRuns runs;

    QuartzListener(Reporter reporter) {
        runs = new QuartzRuns(reporter);
    }

    @Override
    public String getName() {
        return "tickwatch";
    }

    @Override
    public void jobToBeExecuted(JobExecutionContext context) {
        Guard.attempt("report a start", () -> runs.began(context));
    }

    @Override
    public void jobExecutionVetoed(JobExecutionContext context) {
        Guard.attempt("report a veto", () -> runs.vetoed(context));
    }

    @Override
    public void jobWasExecuted(JobExecutionContext context, JobExecutionException error) {
        Guard.attempt("report an end", () -> runs.ended(error));
    }
}
