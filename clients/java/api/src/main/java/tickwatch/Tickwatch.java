package tickwatch;

/** Lets a job say more of its run. Without the agent, or outside a run, each call does nothing. */
public final class Tickwatch {
    private Tickwatch() {}

    /** This run found its lock taken, and left the work to another replica. */
    public static void locked() {
        // The agent puts the body here.
    }

    /** This run chose to do nothing. */
    public static void skipped() {
        // The agent puts the body here.
    }

    /** Adds to one of this run's counts, which the job's {@code expect} setting can check. */
    public static void count(String name, double amount) {
        // The agent puts the body here.
    }
}
