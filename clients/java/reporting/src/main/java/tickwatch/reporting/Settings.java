package tickwatch.reporting;

import java.io.IOException;
import java.net.InetAddress;

/** Where to report, and as which host. */
public final class Settings {
    final String url;
    final String token;
    private final String host;

    /** The token and the host may be null or blank. */
    public Settings(String url, String token, String host) {
        this.url = url.trim().replaceAll("/+$", "");
        this.token = isBlank(token) ? null : token.trim();
        this.host = host;
    }

    public static boolean isBlank(String text) {
        return text == null || text.trim().isEmpty();
    }

    boolean areUsable() {
        boolean isTokenPlain = token == null || token.matches("[ -~]+");
        return isTokenPlain && url.matches("(?i)https?://[^/\\s?#]+(/[^\\s?#]*)?");
    }

    /** May wait for a name server. */
    String hostOrMachine() {
        if (!isBlank(host)) {
            return host.trim();
        }
        try {
            return InetAddress.getLocalHost().getHostName();
        } catch (IOException unresolved) {
            return System.getenv("HOSTNAME");
        }
    }
}
