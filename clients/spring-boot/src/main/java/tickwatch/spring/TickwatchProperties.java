package tickwatch.spring;

import java.io.IOException;
import java.net.InetAddress;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.util.StringUtils;

/**
 * The starter's settings.
 *
 * @param url where tickwatch listens, such as {@code http://127.0.0.1:9630}
 * @param token an {@code ingest} token, if tickwatch has tokens
 * @param host this replica's name, by default the machine's
 */
@ConfigurationProperties("tickwatch")
public record TickwatchProperties(String url, String token, String host) {
    /** May wait for a name server. */
    String hostOrMachine() {
        if (StringUtils.hasText(host)) {
            return host;
        }
        try {
            return InetAddress.getLocalHost().getHostName();
        } catch (IOException unresolved) {
            return System.getenv("HOSTNAME");
        }
    }

    @Override
    public String toString() {
        return "TickwatchProperties[host=" + host + "]";
    }
}
