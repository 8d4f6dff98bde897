package tickwatch.agent;

import java.lang.instrument.Instrumentation;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import tickwatch.reporting.Guard;
import tickwatch.reporting.Reporter;
import tickwatch.reporting.Settings;
import tickwatch.reporting.Stacks;

/** Reads the settings, and puts the agent's parts together. */
public final class Setup {
    /** The starter stands aside when it finds this. */
    private static final String ACTIVE = "tickwatch.agent.active";

    private static boolean isInstalled;

    private Setup() {}

    public static void install(Instrumentation instrumentation) {
        String url = setting("url");
        if (url == null) {
            Guard.warnOnce("no job is watched: set -Dtickwatch.url or TICKWATCH_URL, such as http://127.0.0.1:9630.");
            return;
        }
        // The flag may be both on the command line and in JAVA_TOOL_OPTIONS.
        if (isInstalled) {
            return;
        }
        isInstalled = true;
        OwnCode ownCode = new OwnCode(setting("packages"));
        Lifecycle lifecycle = new Lifecycle(setting("application"), ownCode);
        Reporter reporter = new Reporter(new Settings(url, setting("token"), setting("host")), lifecycle);
        if (!reporter.start()) {
            return;
        }
        Stacks.preferClasses(ownCode::isOwnName);
        Tasks tasks = new Tasks(reporter, lifecycle);
        Names names = new Names(ownCode);
        JdkSchedulers jdk = new JdkSchedulers(tasks, names);
        reporter.watch(tasks);

        List<Hook> hooks = new ArrayList<>(lifecycle.hooks(reporter));
        hooks.addAll(jdk.hooks());
        hooks.addAll(new SpringSchedulers(tasks, names, jdk).hooks());
        hooks.addAll(new AsyncCalls(tasks).hooks());
        hooks.addAll(new QuartzSchedulers(reporter, lifecycle).hooks());
        hooks.addAll(new XxlJobs(reporter).hooks());
        hooks.addAll(Outcomes.hooks());
        Transformer.install(instrumentation, hooks);
        System.setProperty(ACTIVE, "true");
    }

    private static String setting(String name) {
        String value =
                System.getProperty("tickwatch." + name, System.getenv("TICKWATCH_" + name.toUpperCase(Locale.ROOT)));
        return Settings.isBlank(value) ? null : value.trim();
    }
}
