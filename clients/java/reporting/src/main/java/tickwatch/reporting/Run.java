package tickwatch.reporting;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;

/** One run of a job. It may have parts on several threads, and ends with the last of them. */
public final class Run {
    private static final ThreadLocal<Run> CURRENT = new ThreadLocal<>();
    private static final int MOST_OPEN = 10_000;
    private static final int MOST_ERRORS = 3;
    private static final int MOST_COUNTS = 32;
    private static final long FIRST_STACK_MS = 2000;
    private static final long LONGEST_BETWEEN_STACKS_MS = 30_000;

    private final Reporter reporter;
    /** Of each of its events. */
    private final Map<String, Object> fields = new HashMap<>();
    /** The threads that work for it, the latest last. */
    private final List<Thread> threads = new ArrayList<>(1);

    private final List<String> errors = new ArrayList<>(0);
    private Map<String, Double> counts;
    private long beganMs = System.currentTimeMillis();
    private long beganNs = System.nanoTime();
    private int parts = 1;
    private boolean hasSentStart;
    private boolean hasEnded;
    private boolean gotLock;
    private boolean wasRefusedLock;
    private String failure;
    private String statedStatus;
    private long nextStackMs = FIRST_STACK_MS;
    private String lastStack;

    /** Until {@link #start}, it is reported only if it goes wrong or takes long. */
    public Run(Reporter reporter, String job) {
        this.reporter = reporter;
        // A UUID could wait for entropy.
        with("job", job)
                .with("run_id", Long.toHexString(ThreadLocalRandom.current().nextLong()));
    }

    /** The run on this thread, or null. */
    public static Run current() {
        return CURRENT.get();
    }

    public synchronized Run with(String name, Object value) {
        fields.put(name, value);
        return this;
    }

    public Run shard(int index, int total) {
        Map<String, Integer> shard = new HashMap<>();
        shard.put("index", index);
        shard.put("total", total);
        return with("shard", total > 1 ? shard : null);
    }

    public synchronized Run start() {
        if (!hasSentStart) {
            beganMs = System.currentTimeMillis();
            beganNs = System.nanoTime();
            sendStart();
        }
        return this;
    }

    /** Makes it this thread's run. The result puts back the one before. */
    public synchronized Runnable enter() {
        Run outer = CURRENT.get();
        Thread thread = Thread.currentThread();
        CURRENT.set(this);
        threads.add(thread);
        if (!hasEnded && reporter.openRuns.size() < MOST_OPEN) {
            reporter.openRuns.add(this);
        }
        return () -> {
            CURRENT.set(outer);
            synchronized (this) {
                threads.remove(thread);
            }
        };
    }

    /** Work has been handed to another thread, which must call {@link #endPart} too. */
    public synchronized void addPart() {
        parts++;
    }

    /** The error is null if nothing was thrown. */
    public void endPart(Throwable error) {
        if (error != null) {
            fail(error);
        }
        synchronized (this) {
            if (--parts == 0) {
                end();
            }
        }
    }

    public void fail(Throwable error) {
        // An exception's own methods may throw.
        Guard.attempt("print an exception", () -> fail(Stacks.of(error)));
        fail(error.getClass().getName());
    }

    /** The first reason stands. */
    public synchronized void fail(String reason) {
        if (failure == null) {
            failure = Stacks.clip(reason);
        }
    }

    public synchronized boolean wantsErrors() {
        return errors.size() < MOST_ERRORS;
    }

    /** A bridge between two logging libraries shows the same error twice. */
    public void logged(String message, Throwable error) {
        String text = Stacks.clip(error == null ? message : message + ": " + Stacks.of(error));
        synchronized (this) {
            if (wantsErrors() && !errors.contains(text)) {
                errors.add(text);
            }
        }
    }

    public synchronized void askedForLock(boolean isGranted) {
        gotLock |= isGranted;
        wasRefusedLock |= !isGranted;
    }

    /** "locked" or "skipped". A failure outranks it. */
    public synchronized void state(String status) {
        statedStatus = status;
    }

    public synchronized void count(String name, double amount) {
        counts = counts == null ? new HashMap<>() : counts;
        double sum = counts.getOrDefault(name, 0.0) + amount;
        if (name != null && Double.isFinite(sum) && (counts.size() < MOST_COUNTS || counts.containsKey(name))) {
            counts.put(name, sum);
        }
    }

    synchronized void cutShort() {
        fail("The JVM was shut down before the run ended." + (lastStack == null ? "" : " It was " + lastStack));
        end();
    }

    /** Only tickwatch knows the run's limit, so it is kept up to date with where any long run is. */
    void look() {
        Thread thread;
        synchronized (this) {
            if (ageMs() < nextStackMs || threads.isEmpty()) {
                return;
            }
            nextStackMs = ageMs() + Math.min(ageMs() / 4, LONGEST_BETWEEN_STACKS_MS);
            thread = threads.get(threads.size() - 1);
        }
        String stack = Stacks.of(thread);
        synchronized (this) {
            if (!hasEnded && stack != null && !stack.equals(lastStack)) {
                lastStack = stack;
                sendStart();
                reporter.send(event("progress").with("stack", stack));
            }
        }
    }

    private void sendStart() {
        if (!hasSentStart) {
            hasSentStart = true;
            reporter.send(event("start").with("at", beganMs));
        }
    }

    private void end() {
        reporter.openRuns.remove(this);
        boolean isWorthTelling = !hasEnded && (hasSentStart || failure != null || !errors.isEmpty());
        hasEnded = true;
        if (!isWorthTelling) {
            return;
        }
        sendStart();
        // An interruption that the job caught and logged cut it short all the same.
        if (!errors.isEmpty() && reporter.isStopping()) {
            fail(errors.get(0));
        }
        Event end =
                event("end").with("duration_ms", ageMs()).with("counts", counts == null ? null : new HashMap<>(counts));
        if (failure != null) {
            reporter.send(end.with("status", "failure").with("message", failure));
            return;
        }
        if (!errors.isEmpty()) {
            reporter.send(event("progress")
                    .with("at", end.fields.get("at"))
                    .with("level", "error")
                    .with("message", Stacks.clip(String.join("\n", errors))));
        }
        reporter.send(end.with("status", wasRefusedLock && !gotLock ? "locked" : "success")
                .with("status", statedStatus));
    }

    private long ageMs() {
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - beganNs);
    }

    private Event event(String kind) {
        Event event = new Event(kind);
        fields.forEach(event::with);
        return event;
    }
}
