package tickwatch.reporting;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.util.Arrays;
import java.util.function.Predicate;

/** Puts exceptions and threads' stacks into words. */
public final class Stacks {
    /** tickwatch keeps the end of a long message, but a trace says most at its head. */
    private static final int TRACE_CHARS = 3000;

    private static final int FRAMES = 25;
    private static volatile Predicate<String> isOwnClass = name -> !name.matches("(java|jdk|sun)\\..*");

    private Stacks() {}

    /** Says which frame a stack's summary is to name. */
    public static void preferClasses(Predicate<String> isOwn) {
        isOwnClass = isOwn;
    }

    /** Frames stop early, to leave room for the causes. */
    public static String of(Throwable error) {
        StringWriter whole = new StringWriter();
        error.printStackTrace(new PrintWriter(whole));
        StringBuilder kept = new StringBuilder();
        for (String line : whole.toString().split("\\R")) {
            if (kept.length() < (line.startsWith("\t") ? TRACE_CHARS / 2 : TRACE_CHARS)) {
                kept.append(line).append('\n');
            }
        }
        return clip(kept.toString());
    }

    static String clip(String text) {
        return text.substring(0, Math.min(text.length(), TRACE_CHARS));
    }

    /** A line that says where it is and what it waits for, and then its frames. Null if it has ended. */
    static String of(Thread thread) {
        StackTraceElement[] frames = thread.getStackTrace();
        if (frames.length == 0) {
            return null;
        }
        StackTraceElement own = Arrays.stream(frames)
                .filter(frame -> isOwnClass.test(frame.getClassName()))
                .findFirst()
                .orElse(frames[0]);
        StringBuilder text = new StringBuilder("at ").append(own);
        if (own != frames[0]) {
            text.append(", in ").append(frames[0].getClassName()).append('.').append(frames[0].getMethodName());
        }
        text.append(", ").append(thread.getState());
        Guard.attempt("read the lock that a run waits for", () -> text.append(awaitedLock(thread)));
        Arrays.stream(frames)
                .limit(FRAMES)
                .forEach(frame -> text.append("\n\tat ").append(frame));
        return clip(text.toString());
    }

    private static String awaitedLock(Thread thread) {
        @SuppressWarnings("deprecation") // Its successor is not in Java 8.
        ThreadInfo info = ManagementFactory.getThreadMXBean().getThreadInfo(thread.getId());
        if (info == null || info.getLockName() == null) {
            return "";
        }
        String owner = info.getLockOwnerName() == null ? "" : " held by thread \"" + info.getLockOwnerName() + "\"";
        return " on " + info.getLockName() + owner;
    }
}
