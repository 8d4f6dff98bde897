package tickwatch.spring;

import java.util.Map;

/** A scheduler that can say what jobs and threads it has. */
interface Surveyed {
    /** The pool and the concurrency are null if unknown. */
    record Job(Schedule schedule, String pool, String concurrency) {}

    /** Queued are the tasks that are due and waiting, or null if unknown. */
    record Load(int size, int active, Integer queued) {
        boolean isPressed() {
            return active >= size && (queued == null || queued > 0);
        }
    }

    Map<String, Job> jobs() throws Exception;

    Map<String, Load> pools() throws Exception;
}
