package tickwatch.spring;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;
import org.springframework.util.StringUtils;

/** Registers jobs and samples pools, on a thread of its own because the scheduler's may be the one that is held. */
final class Surveyor implements AutoCloseable {
    private static final int IDLE_SAMPLE_SECONDS = 15;
    private static final int RESCAN_SECONDS = 30;
    /** Makes up for a registration that the full queue dropped, or a tickwatch with a new database. */
    private static final int REREGISTER_SECONDS = 600;

    private final Sender sender;
    private final String poolPrefix;
    private final ScheduledExecutorService timer;

    Surveyor(Sender sender, String application) {
        this.sender = sender;
        // Every application calls its pool taskScheduler.
        poolPrefix = StringUtils.hasText(application) ? application + "/" : "";
        CustomizableThreadFactory threads = new CustomizableThreadFactory("tickwatch-surveyor-");
        threads.setDaemon(true);
        timer = Executors.newSingleThreadScheduledExecutor(threads);
    }

    /** The first survey is made at once, so that the jobs and their pools are known before any run. */
    void follow(Surveyed scheduler) {
        Survey survey = new Survey(scheduler);
        survey.run();
        timer.scheduleWithFixedDelay(survey, 1, 1, TimeUnit.SECONDS);
    }

    @Override
    public void close() {
        timer.shutdown();
    }

    private final class Survey implements Runnable {
        private final Surveyed scheduler;
        private Map<String, Surveyed.Job> registered = Map.of();
        private Map<String, Surveyed.Load> sampled = Map.of();
        private long seconds;

        Survey(Surveyed scheduler) {
            this.scheduler = scheduler;
        }

        @Override
        public void run() {
            if (seconds % RESCAN_SECONDS == 0) {
                Guard.attempt("list the jobs", this::register);
            }
            Guard.attempt("sample the pools", this::sample);
            seconds++;
        }

        private void register() throws Exception {
            Map<String, Surveyed.Job> jobs = scheduler.jobs();
            Map<String, Surveyed.Job> told = new HashMap<>(jobs);
            // A job that was removed owes no more runs.
            registered.keySet().forEach(name -> told.putIfAbsent(name, new Surveyed.Job(Schedule.NONE, null, null)));
            told.forEach((name, job) -> {
                if (seconds % REREGISTER_SECONDS == 0 || !job.equals(registered.get(name))) {
                    sender.send(new Event("register")
                            .with("job", name)
                            .with("schedule", job.schedule().fields())
                            .with("pool", job.pool() == null ? null : poolPrefix + job.pool())
                            .with("concurrency", job.concurrency()));
                }
            });
            registered = jobs;
        }

        /** Samples that were far apart could each catch a different brief wait, and pass for one long one. */
        private void sample() throws Exception {
            Map<String, Surveyed.Load> pools = scheduler.pools();
            pools.forEach((name, load) -> {
                if (seconds % IDLE_SAMPLE_SECONDS == 0
                        || load.isPressed()
                        || sampled.getOrDefault(name, load).isPressed()) {
                    sender.send(new Event("pool")
                            .with("pool", poolPrefix + name)
                            .with("size", load.size())
                            .with("active", load.active())
                            .with("queued", load.queued()));
                }
            });
            sampled = pools;
        }
    }
}
