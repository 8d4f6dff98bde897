package tickwatch.spring;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;

/** One run of a job, and the events that tell of it. */
final class Run {
    /** tickwatch keeps the end of a long message, but a trace says most at its head. */
    private static final int TRACE_CHARS = 3000;

    // A UUID could wait for entropy.
    private final String id = Long.toHexString(ThreadLocalRandom.current().nextLong());
    private final long began = System.nanoTime();
    private final String job;
    private volatile boolean gotLock;
    private volatile boolean wasRefusedLock;

    Run(String job) {
        this.job = job;
    }

    void askedForLock(boolean isGranted) {
        gotLock |= isGranted;
        wasRefusedLock |= !isGranted;
    }

    Event event(String kind) {
        return new Event(kind).with("job", job).with("run_id", id);
    }

    /** The error is null if nothing was thrown. */
    Event end(Throwable error) {
        Event end = event("end").with("duration_ms", TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - began));
        if (error == null) {
            return end.with("status", wasRefusedLock && !gotLock ? "locked" : "success");
        }
        return end.with("status", "failure").with("message", trace(error));
    }

    /** Frames stop early, to leave room for the causes. */
    private static String trace(Throwable error) {
        StringWriter whole = new StringWriter();
        error.printStackTrace(new PrintWriter(whole));
        StringBuilder kept = new StringBuilder();
        whole.toString()
                .lines()
                .filter(line -> kept.length() < (line.startsWith("\t") ? TRACE_CHARS / 2 : TRACE_CHARS))
                .forEachOrdered(line -> kept.append(line).append('\n'));
        return kept.substring(0, Math.min(kept.length(), TRACE_CHARS));
    }
}
