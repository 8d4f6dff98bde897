package tickwatch.reporting;

import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Gathers the schedulers' jobs into one list, and samples their pools. */
final class Survey {
    /** An edit is a cancellation and then a new task, and an exit begins with cancelling them all. */
    private static final long LINGER_NS = TimeUnit.SECONDS.toNanos(2);

    private static final int IDLE_SAMPLE_ROUNDS = 15;
    private static final int MOST_JOBS = 10_000;

    final List<Surveyed> schedulers = new CopyOnWriteArrayList<>();
    private final Map<String, Long> stoppedSince = new HashMap<>();
    private Map<String, Job> listed = Collections.emptyMap();
    private Set<String> pressed = Collections.emptySet();
    private long rounds;

    /** Null unless every scheduler knows its jobs. */
    Map<String, Job> jobs() throws Exception {
        TreeMap<String, Job> found = new TreeMap<>();
        for (Surveyed scheduler : schedulers) {
            Map<String, Job> own = scheduler.jobs();
            if (own == null) {
                return null;
            }
            found.putAll(own);
        }
        long now = System.nanoTime();
        Set<String> stopped = new HashSet<>();
        listed.forEach((name, before) -> {
            Job job = found.get(name);
            boolean hasStopped = job == null || (job.isSuspended() && !before.isSuspended());
            if (hasStopped && now - stoppedSince.computeIfAbsent(name, unused -> now) < LINGER_NS) {
                stopped.add(name);
                found.put(name, before);
            }
        });
        stoppedSince.keySet().retainAll(stopped);
        while (found.size() > MOST_JOBS) {
            found.pollLastEntry();
            Guard.warnOnce("only the first " + MOST_JOBS + " jobs are listed.");
        }
        listed = found;
        return found;
    }

    /** Call it each second. Samples far apart could each catch a different brief wait, and pass for one long one. */
    void sample(String application, Consumer<Event> events) throws Exception {
        boolean areAllDue = rounds++ % IDLE_SAMPLE_ROUNDS == 0;
        Set<String> pressedNow = new HashSet<>();
        for (Surveyed scheduler : schedulers) {
            scheduler.pools().forEach((name, load) -> {
                if (load.isPressed()) {
                    pressedNow.add(name);
                }
                if (areAllDue || load.isPressed() || pressed.contains(name)) {
                    events.accept(new Event("pool")
                            .with("pool", application + "/" + name)
                            .with("size", load.size)
                            .with("active", load.active)
                            .with("queued", load.queued));
                }
            });
        }
        pressed = pressedNow;
    }
}
