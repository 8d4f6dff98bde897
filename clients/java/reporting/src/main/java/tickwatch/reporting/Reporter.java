package tickwatch.reporting;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;

/** Speaks for one instance of an application, from a thread of its own, so that no job waits for the network. */
public final class Reporter {
    static final int CAPACITY = 5000;
    private static final int BATCH = 500;
    private static final int HEARTBEAT_SECONDS = 10;
    private static final long PAUSE_MS = 200;
    private static final long LONGEST_PAUSE_MS = 5000;
    /** How long an exit waits for interrupted runs to end, and then for the last events to leave. */
    private static final long UNWIND_MS = 300;

    private static final long FLUSH_MS = 2000;

    final Set<Run> openRuns = ConcurrentHashMap.newKeySet();
    private final BlockingQueue<Event> queue = new ArrayBlockingQueue<>(CAPACITY);
    private final AtomicLong dropped = new AtomicLong();
    private final Semaphore closing = new Semaphore(0);
    private final Survey survey = new Survey();
    private final Thread thread = new Thread(this::work, "tickwatch-reporter");
    private final Application application;
    private final Settings settings;
    private final Client client;
    private volatile boolean isClosed;

    // The reporter's thread alone uses these.
    private final Map<String, Object> identity = new LinkedHashMap<>();
    private final List<Event> batch = new ArrayList<>();
    private Map<String, Job> jobs;
    private Map<String, Job> told;
    private long toldAt;
    private long surveyedAt;
    private String name;

    /** What the reporter must know of the process that it is in. */
    public interface Application {
        String name();

        /** Its jobs are all scheduled, as far as anyone can tell. */
        boolean hasStarted();

        /** It is on its way out. The tasks that it cancels now are still owed, by the next instance. */
        boolean isStopping();
    }

    public Reporter(Settings settings, Application application) {
        this.settings = settings;
        this.application = application;
        client = new Client(settings);
    }

    /** False if the settings cannot work. */
    public boolean start() {
        if (!settings.areUsable()) {
            Guard.warn(
                    "no job is reported: tickwatch.url must be like http://HOST:9630, and tickwatch.token one line of ASCII.");
            return false;
        }
        thread.setDaemon(true);
        thread.start();
        return true;
    }

    public void watch(Surveyed scheduler) {
        survey.schedulers.add(scheduler);
    }

    /** Never waits. When the queue is full the oldest event goes, since the newest say how the jobs are now. */
    void send(Event event) {
        while (!queue.offer(event)) {
            queue.poll();
            dropped.incrementAndGet();
        }
    }

    boolean isStopping() {
        return application.isStopping();
    }

    /** Ends the open runs, sends what is left and says goodbye. */
    public void close() {
        try {
            for (long waited = 0; waited < UNWIND_MS && !openRuns.isEmpty(); waited += 10) {
                Thread.sleep(10);
            }
            openRuns.forEach(Run::cutShort);
            isClosed = true;
            closing.release();
            thread.join(FLUSH_MS);
        } catch (InterruptedException stop) {
            Thread.currentThread().interrupt();
        }
    }

    private void work() {
        long pause = PAUSE_MS;
        for (boolean isLast = false; !isLast; ) {
            try {
                closing.tryAcquire(pause, TimeUnit.MILLISECONDS);
                isLast = isClosed;
                if (name != null || application.hasStarted() || (isLast && !queue.isEmpty())) {
                    report(isLast);
                }
                pause = PAUSE_MS;
            } catch (Exception fault) {
                client.failed(fault);
                pause = Math.min(pause * 2, LONGEST_PAUSE_MS);
            } catch (Error fault) {
                // Such as the application running out of memory for a moment.
                Guard.report("report", fault);
            }
        }
    }

    private void report(boolean isLast) throws IOException {
        if (name == null) {
            identity.put("application", application.name());
            identity.put("instance", UUID.randomUUID().toString());
            identity.compute("host", (key, none) -> settings.hostOrMachine());
            name = (String) identity.get("application");
        }
        do {
            // The jobs are listed after their events are taken, and sent before them.
            queue.drainTo(batch, BATCH - batch.size());
            look();
            sendInventory();
            sendBatch();
        } while (queue.size() >= (isLast ? 1 : BATCH));
        if (isLast && told != null) {
            client.post("instances/goodbye", Json.of(identity));
        }
    }

    private void look() {
        boolean isDue = surveyedAt == 0 || System.nanoTime() - surveyedAt >= TimeUnit.SECONDS.toNanos(1);
        if ((isDue || jobs == null || batch.stream().anyMatch(this::mayChangeTheJobs)) && !application.isStopping()) {
            Guard.attempt("list the jobs", () -> {
                Map<String, Job> found = survey.jobs();
                if (found != null && !application.isStopping()) {
                    if (jobs == null) {
                        announce(found);
                    }
                    jobs = found;
                }
            });
        }
        if (isDue) {
            surveyedAt = System.nanoTime();
            Guard.attempt("sample the pools", () -> survey.sample(name, this::send));
            Guard.attempt("read the stack of a long run", () -> openRuns.forEach(Run::look));
        }
    }

    /** A failure may have halted its job, and the alert should say that from the first. */
    private boolean mayChangeTheJobs(Event event) {
        Object job = event.fields.get("job");
        return job != null && (!jobs.containsKey(job) || "failure".equals(event.fields.get("status")));
    }

    private void announce(Map<String, Job> found) {
        List<String> unscheduled = found.keySet().stream()
                .filter(job -> found.get(job).schedule().isEmpty())
                .collect(Collectors.toList());
        String limit = unscheduled.isEmpty()
                ? ""
                : " It cannot tell when " + unscheduled.size()
                        + " of them are due, so those are never missed: "
                        + String.join(", ", unscheduled.subList(0, Math.min(unscheduled.size(), 10))) + ".";
        Guard.note("watching " + found.size() + " jobs of " + name + " on " + identity.get("host") + "." + limit);
    }

    private void sendInventory() throws IOException {
        boolean isDue = System.nanoTime() - toldAt >= TimeUnit.SECONDS.toNanos(HEARTBEAT_SECONDS);
        if (jobs == null || (!isDue && jobs.equals(told))) {
            return;
        }
        List<Object> listed = new ArrayList<>();
        jobs.forEach((job, fields) -> listed.add(fields.listedAs(job, name)));
        Map<String, Object> inventory = new LinkedHashMap<>(identity);
        inventory.put("heartbeat", HEARTBEAT_SECONDS + "s");
        inventory.put("jobs", listed);
        if (!client.post("instances", Json.of(inventory)) && !jobs.equals(told)) {
            Map<String, Job> registered = new HashMap<>(jobs);
            if (told != null) {
                told.keySet().forEach(job -> registered.putIfAbsent(job, Job.UNSCHEDULED));
            }
            registered.forEach((job, fields) -> send(fields.registration(job, name)));
        }
        told = jobs;
        toldAt = System.nanoTime();
        client.succeeded(dropped.getAndSet(0));
    }

    /** Run ids make a resend harmless. */
    private void sendBatch() throws IOException {
        if (batch.isEmpty()) {
            return;
        }
        StringBuilder body = new StringBuilder();
        for (Event event : batch) {
            event.with("sent_at", System.currentTimeMillis()).fields.putAll(identity);
            body.append(Json.of(event.fields)).append('\n');
        }
        client.post("events", body.toString());
        batch.clear();
        client.succeeded(dropped.getAndSet(0));
    }
}
