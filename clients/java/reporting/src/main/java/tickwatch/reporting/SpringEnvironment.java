package tickwatch.reporting;

import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Names a Spring application. */
public final class SpringEnvironment {
    private static final List<String> DATABASE_KEYS = Arrays.asList(
            "spring.datasource.url",
            "spring.datasource.druid.master.url",
            "spring.datasource.druid.url",
            "spring.datasource.dynamic.datasource.master.url");
    private static final Pattern DATABASE = Pattern.compile("jdbc:[\\w:]+://[^/?;]+/([\\w-]+)(?:[?;].*)?");

    private SpringEnvironment() {}

    /** Unnamed services that were made from one template share a main class. Only replicas share a database. */
    public static String applicationName(Object environment, String mainClass) throws Exception {
        String name = property(environment, "spring.application.name");
        if (!Settings.isBlank(name)) {
            return name;
        }
        for (String key : DATABASE_KEYS) {
            Matcher url = DATABASE.matcher(property(environment, key));
            if (url.matches()) {
                return mainClass + "@" + url.group(1);
            }
        }
        return mainClass;
    }

    private static String property(Object environment, String key) throws Exception {
        return (String) Reflect.call(environment, "resolvePlaceholders", "${" + key + ":}");
    }
}
