package tickwatch.agent;

import java.io.File;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.WeakHashMap;
import tickwatch.reporting.Reflect;
import tickwatch.reporting.Reporter;
import tickwatch.reporting.Run;
import tickwatch.reporting.Settings;

/** Follows XXL-JOB's executor, from 2.3. Only its admin knows the schedules, so these jobs are not listed. */
final class XxlJobs {
    private static final String XXL = "com.xxl.job.core.";
    private static final int SUCCESS = 200;

    private final Reporter reporter;
    /** Each job has a thread of its own. */
    private final Map<Object, String> jobOfThread = Collections.synchronizedMap(new WeakHashMap<>());
    /** A handler with a timeout runs on a further thread, with the same context. */
    private final Map<Object, Run> runOfContext = Collections.synchronizedMap(new WeakHashMap<>());

    private final ThreadLocal<Hook.Exit> end = new ThreadLocal<>();
    private volatile Object application;

    XxlJobs(Reporter reporter) {
        this.reporter = reporter;
    }

    List<Hook> hooks() {
        return Arrays.asList(
                Hook.before(
                        XXL + "executor.XxlJobExecutor", "setAppname", (self, arguments) -> application = arguments[0]),
                Hook.before(
                        XXL + "thread.JobThread", "pushTriggerQueue", (self, arguments) -> name(self, arguments[0])),
                Hook.before(
                        XXL + "context.XxlJobContext", "setXxlJobContext", (self, arguments) -> begin(arguments[0])),
                Hook.before(
                        XXL + "thread.TriggerCallbackThread",
                        "pushCallBack",
                        (self, arguments) -> finish(arguments[0])));
    }

    /** As the database source names it, less the source's own name. */
    private void name(Object thread, Object trigger) throws Exception {
        String handler = (String) Reflect.call(trigger, "getExecutorHandler");
        String prefix = application == null ? "" : application + ".";
        jobOfThread.put(
                thread,
                prefix + (Settings.isBlank(handler) ? "script" : handler) + "." + Reflect.call(trigger, "getJobId"));
    }

    private void begin(Object context) throws Exception {
        String job = jobOfThread.get(Thread.currentThread());
        if (context == null || end.get() != null) {
            return;
        }
        if (job == null) {
            Run begun = runOfContext.remove(context);
            if (begun != null) {
                // The thread ends with the handler.
                begun.enter();
            }
            return;
        }
        Object logId = Reflect.has(context, "getLogId")
                ? Reflect.call(context, "getLogId")
                : new File((String) Reflect.call(context, "getJobLogFileName"))
                        .getName()
                        .replace(".log", "");
        Run run = new Run(reporter, job).with("run_id", logId.toString());
        run.shard((Integer) Reflect.call(context, "getShardIndex"), (Integer) Reflect.call(context, "getShardTotal"));
        runOfContext.put(context, run);
        end.set(Hook.during(run.start()));
    }

    private void finish(Object result) throws Exception {
        Hook.Exit exit = end.get();
        if (exit == null) {
            return;
        }
        end.remove();
        try {
            if ((Integer) Reflect.call(result, "getHandleCode") != SUCCESS) {
                Run.current()
                        .fail(Objects.toString(
                                Reflect.call(result, "getHandleMsg"), "the job failed and gave no reason"));
            }
        } finally {
            exit.exit(null, null);
        }
    }
}
