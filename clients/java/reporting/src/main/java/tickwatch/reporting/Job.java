package tickwatch.reporting;

import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;

/** A job as an inventory lists it. Each change gives a new one. */
public final class Job {
    public static final Job UNSCHEDULED = new Job(new TreeMap<>());
    /** Spring's idiom for "once" is the longest delay there is. */
    private static final long NEVER_MS = TimeUnit.DAYS.toMillis(3650);

    private final Map<String, Object> fields;

    private Job(Map<String, Object> fields) {
        this.fields = fields;
    }

    public static Job cron(String expression, String dialect, ZoneId zone) {
        // Java's names for fixed offsets, such as GMT+08:00 and Z, are not in the zone database.
        ZoneId plain = zone.normalized();
        String name = plain.equals(ZoneOffset.UTC) ? "UTC" : plain.getId();
        return UNSCHEDULED.with("cron", expression).with("dialect", dialect).with("timezone", name);
    }

    public static Job interval(boolean isFixedDelay, long periodMs) {
        String period = Math.max(periodMs, 1) + "ms";
        return periodMs >= NEVER_MS ? UNSCHEDULED : UNSCHEDULED.with(isFixedDelay ? "fixed_delay" : "every", period);
    }

    /** A job has one schedule in tickwatch, and every replica must pick the same. The others' runs come at any time. */
    public static Job oneOf(Collection<Job> triggers) {
        Comparator<Job> order = Comparator.comparing((Job job) -> !job.fields.containsKey("halted"))
                .thenComparing(Job::isSuspended)
                .thenComparing(job -> job.schedule().isEmpty())
                .thenComparing(job -> job.schedule().toString());
        Job first = triggers.stream().min(order).orElse(UNSCHEDULED);
        return triggers.stream().filter(job -> !job.isSuspended()).count() > 1
                ? first.with("concurrency", "allow")
                : first;
    }

    /** Takes any field of an inventory's job. A null changes nothing. */
    public Job with(String name, Object value) {
        if (value == null) {
            return this;
        }
        Map<String, Object> more = new TreeMap<>(fields);
        more.put(name, value);
        return new Job(more);
    }

    public Job firstDueIn(long delayMs, long sinceMs) {
        return with(
                "first_due",
                Instant.ofEpochMilli(sinceMs + Math.min(Math.max(delayMs, 0), NEVER_MS))
                        .toString());
    }

    public Map<String, Object> schedule() {
        Map<String, Object> schedule = new TreeMap<>(fields);
        schedule.keySet().retainAll(Arrays.asList("cron", "dialect", "timezone", "every", "fixed_delay"));
        return schedule;
    }

    boolean isSuspended() {
        return fields.containsKey("suspended");
    }

    Map<String, Object> listedAs(String name, String application) {
        Map<String, Object> listed = with("name", name).fields;
        listed.computeIfPresent("pool", (key, pool) -> application + "/" + pool);
        return listed;
    }

    /** For a token that may not speak for the application. A cron of "-" takes an earlier schedule away. */
    Event registration(String name, String application) {
        boolean owesRuns = !isSuspended() && !schedule().isEmpty();
        return new Event("register")
                .with("job", name)
                .with("schedule", (owesRuns ? this : cron("-", "spring", ZoneOffset.UTC)).schedule())
                .with("pool", listedAs(name, application).get("pool"))
                .with("concurrency", fields.get("concurrency"));
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Job && fields.equals(((Job) other).fields);
    }

    @Override
    public int hashCode() {
        return fields.hashCode();
    }
}
