package tickwatch.reporting;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Keeps the reporter's own faults from the application. Each is told of once. */
public final class Guard {
    private static final Set<String> TOLD = ConcurrentHashMap.newKeySet();
    private static volatile Consumer<String> warnings = line -> System.err.println("tickwatch: " + line);
    private static volatile Consumer<String> notes = warnings;

    /** Work that may fail in any way. */
    public interface Step {
        void take() throws Exception;
    }

    private Guard() {}

    public static void logTo(Consumer<String> newWarnings, Consumer<String> newNotes) {
        warnings = newWarnings;
        notes = newNotes;
    }

    public static void attempt(String what, Step step) {
        try {
            step.take();
        } catch (Throwable fault) {
            report(what, fault);
        }
    }

    public static void report(String what, Throwable fault) {
        if (TOLD.add(what)) {
            warn("could not " + what + " (" + fault + "). The application is not affected.");
        }
    }

    public static void warnOnce(String line) {
        if (TOLD.add(line)) {
            warn(line);
        }
    }

    static void warn(String line) {
        warnings.accept(line);
    }

    static void note(String line) {
        notes.accept(line);
    }
}
