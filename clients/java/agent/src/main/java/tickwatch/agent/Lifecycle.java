package tickwatch.agent;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import tickwatch.reporting.Reflect;
import tickwatch.reporting.Reporter;
import tickwatch.reporting.SpringEnvironment;

/** The application's name, and whether it is starting, running or on its way out. */
final class Lifecycle implements Reporter.Application {
    private static final String BOOT = "org.springframework.boot.SpringApplication";
    /** Without Spring Boot, start-up is over once no task has come for a while. */
    private static final long QUIET_MS = 2000;

    private static final long LONGEST_SETTLING_MS = 10_000;
    /** How long a runner that never returns, or a JVM with no task, is waited for. */
    private static final long PATIENCE_MS = 30_000;

    private final long beganNs = System.nanoTime();
    private final AtomicInteger booting = new AtomicInteger();
    private final AtomicInteger refreshing = new AtomicInteger();
    private final String givenName;
    private final OwnCode ownCode;
    private volatile String springName;
    private volatile AtomicBoolean isContextClosed = new AtomicBoolean();
    private volatile boolean hasBooted;
    private volatile boolean isExiting;
    private volatile long refreshedMs = -1;
    private volatile long firstTaskMs = -1;
    private volatile long lastTaskMs;

    Lifecycle(String givenName, OwnCode ownCode) {
        this.givenName = givenName;
        this.ownCode = ownCode;
    }

    List<Hook> hooks(Reporter reporter) {
        // The JVM runs its shutdown hooks only if there is one.
        Runtime.getRuntime().addShutdownHook(new Thread("tickwatch-exit"));
        return Arrays.asList(
                // Spring's own hook interrupts the running jobs, so the last events are sent once all hooks are done.
                Hook.around("java.lang.ApplicationShutdownHooks", "runHooks", (self, arguments) -> {
                    isExiting = true;
                    return (result, thrown) -> reporter.close();
                }),
                Hook.around(BOOT, "run", (self, arguments) -> boot()).taking("([Ljava/lang/String;)"),
                Hook.before(BOOT, "prepareContext", this::learnName),
                Hook.around(
                        "org.springframework.context.support.AbstractApplicationContext",
                        "refresh",
                        (self, arguments) -> {
                            refreshing.incrementAndGet();
                            return (result, thrown) -> {
                                refreshedMs = nowMs();
                                refreshing.decrementAndGet();
                            };
                        }));
    }

    /** Spring Cloud starts a second application inside the first. */
    private Hook.Exit boot() {
        boolean isOutermost = booting.incrementAndGet() == 1;
        return (context, thrown) -> {
            try {
                if (isOutermost) {
                    hasBooted = true;
                    isContextClosed = context == null
                            ? new AtomicBoolean(true)
                            : (AtomicBoolean) Reflect.field(context, "closed");
                }
            } finally {
                booting.decrementAndGet();
            }
        };
    }

    private void learnName(Object application, Object[] arguments) throws Exception {
        Object environment = Arrays.stream(arguments)
                .filter(each -> Reflect.has(each, "getActiveProfiles"))
                .findFirst()
                .orElse(null);
        if (booting.get() != 1 || springName != null || environment == null) {
            return;
        }
        Class<?> main = (Class<?>) Reflect.call(application, "getMainApplicationClass");
        String mainClass = main == null ? ownCode.mainClass() : main.getName();
        ownCode.addRootOf(mainClass);
        springName = SpringEnvironment.applicationName(environment, mainClass);
    }

    void noteTask() {
        lastTaskMs = nowMs();
        if (firstTaskMs < 0) {
            firstTaskMs = lastTaskMs;
        }
    }

    @Override
    public String name() {
        if (givenName != null) {
            return givenName;
        }
        return springName == null ? ownCode.mainClass() : springName;
    }

    @Override
    public boolean hasStarted() {
        if (refreshing.get() > 0 || isStopping()) {
            return false;
        }
        if (booting.get() > 0) {
            return springName != null && refreshedMs >= 0 && nowMs() - refreshedMs > PATIENCE_MS;
        }
        if (hasBooted) {
            return true;
        }
        if (firstTaskMs < 0 || ownCode.isSpringBootJar()) {
            return nowMs() > PATIENCE_MS;
        }
        return nowMs() - lastTaskMs > QUIET_MS || nowMs() - firstTaskMs > LONGEST_SETTLING_MS;
    }

    @Override
    public boolean isStopping() {
        return isExiting || isContextClosed.get();
    }

    private long nowMs() {
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - beganNs);
    }
}
