package tickwatch.reporting;

import java.util.Map;

/** A scheduler that can say, without waiting for anything, what jobs and threads it has. */
public interface Surveyed {
    /** By name. Null while it does not know yet. */
    Map<String, Job> jobs() throws Exception;

    Map<String, Load> pools() throws Exception;
}
