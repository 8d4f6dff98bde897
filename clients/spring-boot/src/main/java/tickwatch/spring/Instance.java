package tickwatch.spring;

import java.util.concurrent.TimeUnit;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationEvent;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.context.event.ContextRefreshedEvent;
import org.springframework.util.ClassUtils;
import tickwatch.reporting.Guard;
import tickwatch.reporting.Reporter;
import tickwatch.reporting.Settings;
import tickwatch.reporting.SpringEnvironment;

/** The application as tickwatch knows it, from its start to its goodbye. */
final class Instance implements Reporter.Application, ApplicationListener<ApplicationEvent>, DisposableBean {
    /** Spring schedules its tasks on the same event that tells of the start, perhaps a moment later. */
    private static final long SETTLING_NS = TimeUnit.MILLISECONDS.toNanos(500);

    final Reporter reporter;
    private final ApplicationContext context;
    private final Runnable close;
    private volatile String name;
    private volatile Long refreshedNs;
    private volatile boolean isStopping;

    Instance(TickwatchProperties properties, ApplicationContext context) {
        this.context = context;
        reporter = new Reporter(new Settings(properties.getUrl(), properties.getToken(), properties.getHost()), this);
        close = reporter::close;
    }

    Instance start() {
        name = context.getId();
        Guard.attempt("name the application", () -> {
            String[] mains = context.getBeanNamesForAnnotation(SpringBootConfiguration.class);
            String main = mains.length == 0
                    ? name
                    : ClassUtils.getUserClass(context.getType(mains[0])).getName();
            name = SpringEnvironment.applicationName(context.getEnvironment(), main);
        });
        Guard.attempt(
                "wait for the exit",
                () -> SpringApplication.getShutdownHandlers().add(close));
        reporter.start();
        return this;
    }

    @Override
    public void onApplicationEvent(ApplicationEvent event) {
        if (event.getSource() == context && event instanceof ContextRefreshedEvent) {
            refreshedNs = System.nanoTime();
        }
        isStopping |= event.getSource() == context && event instanceof ContextClosedEvent;
    }

    /** On SIGTERM the handler closes it later, once Spring has interrupted the running jobs. */
    @Override
    public void destroy() {
        if (!Thread.currentThread().getName().equals("SpringApplicationShutdownHook")) {
            close.run();
            Guard.attempt(
                    "stop waiting for the exit",
                    () -> SpringApplication.getShutdownHandlers().remove(close));
        }
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public boolean hasStarted() {
        return refreshedNs != null && System.nanoTime() - refreshedNs >= SETTLING_NS;
    }

    @Override
    public boolean isStopping() {
        return isStopping;
    }
}
