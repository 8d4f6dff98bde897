package depot;

/** One class for several tasks. */
final class Report implements Runnable {
    private final String region;

    Report(String region) {
        this.region = region;
    }

    @Override
    public void run() {
        Faults.throwOn("fail-" + region);
    }

    @Override
    public String toString() {
        return region;
    }
}
