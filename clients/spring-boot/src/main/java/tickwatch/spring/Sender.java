package tickwatch.spring;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import org.springframework.util.StringUtils;

/** Delivers events in order from a thread of its own, so that no job waits for the network. */
final class Sender implements AutoCloseable {
    private static final int CAPACITY = 5000;
    private static final int BATCH = 200;
    private static final Duration TIMEOUT = Duration.ofSeconds(10);
    private static final long SHORTEST_PAUSE_MS = 250;
    private static final long LONGEST_PAUSE_MS = 5000;
    private static final long SHUTDOWN_MS = 2000;

    private final BlockingQueue<Event> queue = new ArrayBlockingQueue<>(CAPACITY);
    private final AtomicLong dropped = new AtomicLong();
    private final Thread thread = new Thread(this::work, "tickwatch-sender");
    private final TickwatchProperties properties;
    private volatile boolean closing;

    private Sender(TickwatchProperties properties) {
        this.properties = properties;
    }

    static Sender start(TickwatchProperties properties) {
        Sender sender = new Sender(properties);
        sender.thread.setDaemon(true);
        // `${TICKWATCH_URL:}` is how a profile turns it off.
        if (StringUtils.hasText(properties.url())) {
            sender.thread.start();
        }
        return sender;
    }

    /** Never waits. When the queue is full the oldest event goes, since the newest say how the jobs are now. */
    void send(Event event) {
        while (!queue.offer(event)) {
            queue.poll();
            dropped.incrementAndGet();
        }
    }

    @Override
    public void close() {
        closing = true;
        try {
            thread.join(SHUTDOWN_MS);
        } catch (InterruptedException stop) {
            Thread.currentThread().interrupt();
        }
        thread.interrupt();
    }

    private void work() {
        HttpRequest.Builder request;
        try {
            URI events = URI.create(properties.url().strip().replaceAll("/+$", "") + "/api/v1/events");
            request = HttpRequest.newBuilder(events).timeout(TIMEOUT);
            if (StringUtils.hasText(properties.token())) {
                request.header("Authorization", "Bearer " + properties.token().strip());
            }
        } catch (IllegalArgumentException unusable) {
            // Its message would repeat the token.
            Guard.LOG.error("No job is reported: tickwatch.url must be like http://HOST:9630, and tickwatch.token "
                    + "one line of ASCII.");
            return;
        }
        HttpClient client = HttpClient.newBuilder()
                .version(HttpClient.Version.HTTP_1_1)
                .connectTimeout(TIMEOUT)
                .build();
        String host = properties.hostOrMachine();
        try {
            while (!closing || !queue.isEmpty()) {
                Event first = queue.poll(SHORTEST_PAUSE_MS, TimeUnit.MILLISECONDS);
                if (first != null) {
                    List<Event> batch = new ArrayList<>(List.of(first));
                    queue.drainTo(batch, BATCH - 1);
                    batch.forEach(event -> event.with("host", host));
                    deliver(client, request, batch);
                }
            }
        } catch (InterruptedException stop) {
            Thread.currentThread().interrupt();
        }
    }

    /** Returns once tickwatch has the batch. Run ids make a resend harmless. */
    private void deliver(HttpClient client, HttpRequest.Builder request, List<Event> batch)
            throws InterruptedException {
        for (long pause = SHORTEST_PAUSE_MS; true; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
            boolean isFirstTry = pause == SHORTEST_PAUSE_MS;
            try {
                post(client, request, batch);
                long lost = dropped.getAndSet(0);
                if (!isFirstTry || lost > 0) {
                    Guard.LOG.info("tickwatch takes events again. The full queue dropped " + lost + ".");
                }
                return;
            } catch (IOException | IllegalArgumentException fault) {
                if (isFirstTry) {
                    Guard.LOG.warn("tickwatch takes no events (" + fault + "): check tickwatch.url and "
                            + "tickwatch.token. The jobs run on, and the latest " + CAPACITY + " events are kept.");
                }
                Thread.sleep(pause);
            }
        }
    }

    private static void post(HttpClient client, HttpRequest.Builder request, List<Event> batch)
            throws IOException, InterruptedException {
        long now = System.currentTimeMillis();
        String body =
                batch.stream().map(event -> event.with("sent_at", now).toJson()).collect(Collectors.joining("\n"));
        HttpResponse<String> answer = client.send(
                request.POST(HttpRequest.BodyPublishers.ofString(body)).build(), HttpResponse.BodyHandlers.ofString());
        if (answer.statusCode() == 400) {
            // The valid ones were stored, and the others would be refused again.
            Guard.LOG.warn("tickwatch refused some events: " + StringUtils.truncate(answer.body(), 1000));
        } else if (answer.statusCode() / 100 != 2) {
            throw new IOException("it answered " + answer.statusCode());
        }
    }
}
