package tickwatch.spring;

import org.springframework.boot.context.properties.ConfigurationProperties;

/** The starter's settings. */
@ConfigurationProperties("tickwatch")
public class TickwatchProperties {
    /** Where tickwatch listens, such as {@code http://127.0.0.1:9630}. */
    private String url;
    /** An {@code ingest} token, if tickwatch has tokens. */
    private String token;
    /** This replica's name, by default the machine's. */
    private String host;

    public String getUrl() {
        return url;
    }

    public void setUrl(String url) {
        this.url = url;
    }

    public String getToken() {
        return token;
    }

    public void setToken(String token) {
        this.token = token;
    }

    public String getHost() {
        return host;
    }

    public void setHost(String host) {
        this.host = host;
    }
}
