package tickwatch.spring;

import org.quartz.JobExecutionContext;
import org.quartz.JobExecutionException;
import org.quartz.JobKey;
import org.quartz.JobListener;
import org.quartz.SchedulerException;

/** Reports the runs of Quartz jobs. Quartz would not run a job whose listener threw. */
final class QuartzRuns implements JobListener {
    private final Sender sender;

    QuartzRuns(Sender sender) {
        this.sender = sender;
    }

    static String nameOf(JobKey key) {
        return JobKey.DEFAULT_GROUP.equals(key.getGroup()) ? key.getName() : key.toString();
    }

    @Override
    public String getName() {
        return "tickwatch";
    }

    @Override
    public void jobToBeExecuted(JobExecutionContext context) {
        Guard.attempt("report a start", () -> send(begin(context).event("start"), context));
    }

    @Override
    public void jobExecutionVetoed(JobExecutionContext context) {
        Guard.attempt("report a veto", () -> send(begin(context).end(null).with("status", "skipped"), context));
    }

    @Override
    public void jobWasExecuted(JobExecutionContext context, JobExecutionException error) {
        Guard.attempt("report an end", () -> send(((Run) context.get(Run.class)).end(unwrap(error)), context));
    }

    private static Run begin(JobExecutionContext context) {
        Run run = new Run(nameOf(context.getJobDetail().getKey()));
        context.put(Run.class, run);
        return run;
    }

    private void send(Event event, JobExecutionContext context) {
        boolean isManual = context.getTrigger().getKey().getName().startsWith("MT_");
        sender.send(event.with("attempt", context.getRefireCount() + 1).with("trigger", isManual ? "manual" : null));
    }

    /** Quartz wraps an unchecked exception twice, in words that say nothing. */
    private static Throwable unwrap(JobExecutionException error) {
        boolean isWrapped =
                error != null && error.getCause() instanceof SchedulerException inner && inner.getCause() != null;
        return isWrapped ? error.getCause().getCause() : error;
    }
}
