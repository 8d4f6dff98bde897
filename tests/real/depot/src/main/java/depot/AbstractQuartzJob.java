package depot;

import org.quartz.Job;
import org.quartz.JobExecutionContext;
import org.slf4j.LoggerFactory;

/** Keeps every exception from Quartz, as RuoYi's class of this name does. */
public abstract class AbstractQuartzJob implements Job {
    @Override
    public void execute(JobExecutionContext context) {
        try {
            doExecute((Row) context.getMergedJobDataMap().get("TASK_PROPERTIES"));
            after(context, null);
        } catch (RuntimeException fault) {
            LoggerFactory.getLogger(getClass()).error("The task failed", fault);
            after(context, fault);
        }
    }

    protected void after(JobExecutionContext context, Exception fault) {
        context.setResult(fault == null);
    }

    protected abstract void doExecute(Row row);
}
