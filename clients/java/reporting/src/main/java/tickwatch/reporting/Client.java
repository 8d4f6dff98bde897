package tickwatch.reporting;

import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.charset.StandardCharsets;

/** Posts to tickwatch, and says once when it cannot. */
final class Client {
    private static final int TIMEOUT_MS = 10_000;
    private static final int ANSWER_CHARS = 1000;

    private final Settings settings;
    private String lastRefusal;
    private boolean isAway;

    Client(Settings settings) {
        this.settings = settings;
    }

    /** False if tickwatch will not take this from this token. It throws if the same request is to be tried again. */
    boolean post(String path, String body) throws IOException {
        HttpURLConnection connection = (HttpURLConnection)
                URI.create(settings.url + "/api/v1/" + path).toURL().openConnection();
        connection.setConnectTimeout(TIMEOUT_MS);
        connection.setReadTimeout(TIMEOUT_MS);
        connection.setInstanceFollowRedirects(false);
        connection.setDoOutput(true);
        connection.setRequestProperty("Content-Type", "application/json");
        if (settings.token != null) {
            connection.setRequestProperty("Authorization", "Bearer " + settings.token);
        }
        try (OutputStream out = connection.getOutputStream()) {
            out.write(body.getBytes(StandardCharsets.UTF_8));
        }
        int status = connection.getResponseCode();
        String answer = head(status < 400 ? connection.getInputStream() : connection.getErrorStream());
        boolean isRefused = status == 400 || status == 403 || status == 413;
        if (status / 100 != 2 && !isRefused) {
            throw new IOException("it answered " + status);
        }
        String refusal = answer.replaceAll("\\d+", "");
        if ((isRefused || answer.contains("\"error\"")) && !refusal.equals(lastRefusal)) {
            lastRefusal = refusal;
            Guard.warn("tickwatch refused some " + path + ": " + answer);
        }
        return status != 403;
    }

    private static String head(InputStream answer) throws IOException {
        if (answer == null) {
            return "";
        }
        try (InputStreamReader reader = new InputStreamReader(answer, StandardCharsets.UTF_8)) {
            StringBuilder head = new StringBuilder();
            for (int letter = reader.read(); letter >= 0 && head.length() < ANSWER_CHARS; letter = reader.read()) {
                head.append((char) letter);
            }
            return head.toString();
        }
    }

    void failed(Exception fault) {
        if (!isAway) {
            // Other messages may repeat the URL, with a password in it.
            Object cause =
                    fault instanceof IOException ? fault : fault.getClass().getSimpleName();
            Guard.warn("tickwatch takes no events (" + cause + "): check tickwatch.url and tickwatch.token. "
                    + "The jobs run on, and the latest " + Reporter.CAPACITY + " events are kept.");
        }
        isAway = true;
    }

    void succeeded(long dropped) {
        if (isAway) {
            Guard.note("tickwatch takes events again. The full queue dropped " + dropped + ".");
        } else if (dropped > 0) {
            Guard.warnOnce("the jobs make events faster than tickwatch takes them, so some are dropped.");
        }
        isAway = false;
    }
}
