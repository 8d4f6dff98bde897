package tickwatch.reporting;

import java.util.Arrays;
import java.util.Map;
import java.util.regex.Pattern;

/** Names Quartz's jobs and reports their runs. Each context is a {@code JobExecutionContext}. */
public final class QuartzRuns {
    /** What Quartz makes up for a job that was given no name. */
    private static final Pattern MADE_UP = Pattern.compile("[0-9a-f]{12}-[0-9a-f-]{36}");

    private static final ThreadLocal<Runnable> LEAVE = new ThreadLocal<>();

    private final Reporter reporter;

    public QuartzRuns(Reporter reporter) {
        this.reporter = reporter;
    }

    public void began(Object context) throws Exception {
        Object detail = Reflect.call(context, "getJobDetail");
        // Its shards are the runs.
        if (isElasticJob(detail)) {
            return;
        }
        Object trigger = Reflect.call(context, "getTrigger");
        boolean isManual = nameOfKey(trigger).startsWith("MT_");
        boolean isLasting = isManual || repeats(trigger) || (Boolean) Reflect.call(detail, "isDurable");
        // A key for each order would make a job for each.
        Run run = new Run(reporter, isLasting ? nameOf(detail) : classOf(detail));
        run.with("attempt", (Integer) Reflect.call(context, "getRefireCount") + 1);
        LEAVE.set(run.with("trigger", isManual ? "manual" : null).start().enter());
    }

    public void vetoed(Object context) throws Exception {
        began(context);
        if (LEAVE.get() != null) {
            Run.current().state("skipped");
        }
        ended(null);
    }

    public void ended(Throwable error) {
        Runnable leave = LEAVE.get();
        if (leave != null) {
            Run run = Run.current();
            LEAVE.remove();
            leave.run();
            run.endPart(unwrap(error));
        }
    }

    /** Quartz wraps an unchecked exception twice, in words that say nothing. */
    private static Throwable unwrap(Throwable error) {
        Throwable inner = error == null ? null : error.getCause();
        boolean isWrapped =
                inner != null && inner.getClass().getName().startsWith("org.quartz.") && inner.getCause() != null;
        return isWrapped ? inner.getCause() : error;
    }

    static boolean repeats(Object trigger) throws Exception {
        return !Reflect.has(trigger, "getRepeatCount") || (Integer) Reflect.call(trigger, "getRepeatCount") != 0;
    }

    static boolean isElasticJob(Object detail) throws Exception {
        return classOf(detail).matches("(org\\.apache\\.shardingsphere|com\\.dangdang)\\..*\\.LiteJob");
    }

    static String nameOf(Object detail) throws Exception {
        // RuoYi and its relatives number their jobs, and keep the real target in the data map.
        for (Object data : ((Map<?, ?>) Reflect.call(detail, "getJobDataMap")).values()) {
            for (String getter : Arrays.asList("getInvokeTarget", "getBeanName")) {
                if (Reflect.has(data, getter) && Reflect.has(data, "getJobId")) {
                    // Its arguments may be secret.
                    String target = String.valueOf(Reflect.call(data, getter))
                            .split("\\(", 2)[0]
                            .trim();
                    return target + "." + Reflect.call(data, "getJobId");
                }
            }
        }
        String name = nameOfKey(detail);
        Object group = Reflect.call(Reflect.call(detail, "getKey"), "getGroup");
        if (MADE_UP.matcher(name).matches()) {
            return classOf(detail);
        }
        return "DEFAULT".equals(group) ? name : group + "." + name;
    }

    private static String nameOfKey(Object owner) throws Exception {
        return (String) Reflect.call(Reflect.call(owner, "getKey"), "getName");
    }

    private static String classOf(Object detail) throws Exception {
        return ((Class<?>) Reflect.call(detail, "getJobClass")).getName();
    }
}
