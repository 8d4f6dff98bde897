package tickwatch.agent;

import java.util.concurrent.Future;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import tickwatch.reporting.Job;
import tickwatch.reporting.Stacks;

/** One schedule of one piece of the application's code, in Spring, an executor or a Timer. */
final class Task {
    /** A task that runs more often is reported once a second, and whenever it goes wrong or takes long. */
    private static final long SHORTEST_REPORTED_MS = 250;

    private static final long SAMPLED_EVERY_MS = 1000;

    final Names.Name name;
    /** Spring's tasks open their own runs, inside its error handler. */
    final boolean isWrapped;
    /** Its name in tickwatch, from when that is first needed. */
    volatile String job;

    volatile Job schedule = Job.UNSCHEDULED;
    volatile boolean waitsForItself = true;
    volatile Future<?> future;
    volatile Thread timerThread;
    volatile ThreadPoolExecutor executor;
    /** The pool that does its work, and that pool's name if it has one. */
    volatile ThreadPoolExecutor pool;

    volatile String poolName;
    volatile String halted;
    volatile boolean isCancelled;
    private volatile boolean isSampled;
    private volatile long reportedNs;

    Task(Names.Name name, boolean isWrapped) {
        this.name = name;
        this.isWrapped = isWrapped;
    }

    void repeat(boolean isFixedDelay, long periodMs, long firstDelayMs) {
        isSampled = periodMs < SHORTEST_REPORTED_MS;
        Job interval = Job.interval(isFixedDelay, isSampled ? SAMPLED_EVERY_MS : periodMs);
        schedule = interval.firstDueIn(firstDelayMs, System.currentTimeMillis());
    }

    boolean reportsThisRun() {
        long now = System.nanoTime();
        if (isSampled
                && reportedNs != 0
                && now - reportedNs < TimeUnit.MILLISECONDS.toNanos(SAMPLED_EVERY_MS - SHORTEST_REPORTED_MS)) {
            return false;
        }
        reportedNs = now;
        return true;
    }

    void halt(String what, Throwable cause) {
        halted = what + "\n" + Stacks.of(cause);
    }

    /** The application has called it off. One that an exception killed is not over: it is a problem. */
    boolean isOver() {
        boolean hasLostTimer = timerThread != null && halted == null && !timerThread.isAlive();
        return isCancelled
                || hasLostTimer
                || (future != null && future.isCancelled())
                || (executor != null && executor.isShutdown());
    }

    Job listing() {
        return schedule.with("concurrency", isSampled ? "allow" : waitsForItself ? "skip" : null)
                .with("halted", halted)
                .with("reports_end", name.hasNoEnd ? false : null);
    }
}
