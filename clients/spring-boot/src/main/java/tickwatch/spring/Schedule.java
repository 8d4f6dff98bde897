package tickwatch.spring;

import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Collection;
import java.util.Comparator;
import java.util.Map;
import java.util.TreeMap;

/** A job's timing, in the fields of an event's {@code schedule}. */
record Schedule(Map<String, String> fields) {
    /** Owes no runs. Leaving the schedule out would keep the one that tickwatch has. */
    static final Schedule NONE = new Schedule(Map.of("cron", "-", "dialect", "spring"));

    static Schedule cron(String expression, String dialect, ZoneId zone) {
        // Java's names for fixed offsets, such as GMT+08:00 and Z, are not in the zone database.
        ZoneId plain = zone.normalized();
        String name = plain.equals(ZoneOffset.UTC) ? "UTC" : plain.getId();
        return new Schedule(Map.of("cron", expression, "dialect", dialect, "timezone", name));
    }

    /** tickwatch expects a run one period after it learns of a job, so it is told no sooner than that. */
    static Schedule interval(String kind, Duration period, Instant firstRun) {
        boolean isNear = !firstRun.isAfter(Instant.now().plus(period));
        return isNear ? new Schedule(Map.of(kind, Math.max(period.toMillis(), 1) + "ms")) : NONE;
    }

    /** A job has one schedule in tickwatch. Every replica must pick the same. */
    static Schedule oneOf(Collection<Schedule> schedules) {
        return schedules.stream()
                .filter(schedule -> !schedule.equals(NONE))
                .min(Comparator.comparing(schedule -> new TreeMap<>(schedule.fields).toString()))
                .orElse(NONE);
    }
}
