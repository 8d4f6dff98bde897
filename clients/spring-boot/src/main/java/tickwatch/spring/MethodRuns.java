package tickwatch.spring;

import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import java.lang.reflect.Method;
import org.springframework.scheduling.support.ScheduledTaskObservationContext;
import tickwatch.reporting.Guard;
import tickwatch.reporting.Reporter;
import tickwatch.reporting.Run;

/** Reports the runs of {@code @Scheduled} methods. Spring calls it on the job's own thread. */
final class MethodRuns implements ObservationHandler<ScheduledTaskObservationContext> {
    private final ThreadLocal<Runnable> leave = new ThreadLocal<>();
    private final Reporter reporter;

    MethodRuns(Reporter reporter) {
        this.reporter = reporter;
    }

    @Override
    public boolean supportsContext(Observation.Context context) {
        return context instanceof ScheduledTaskObservationContext;
    }

    @Override
    public void onStart(ScheduledTaskObservationContext context) {
        Guard.attempt("report a start", () -> {
            Method method = context.getMethod();
            context.put(
                    Run.class,
                    new Run(reporter, method.getDeclaringClass().getName() + "." + method.getName()).start());
        });
    }

    /** Spring opens it again on each thread that the run's context is carried to. */
    @Override
    public void onScopeOpened(ScheduledTaskObservationContext context) {
        Run run = context.get(Run.class);
        if (run != null && leave.get() == null) {
            leave.set(run.enter());
        }
    }

    @Override
    public void onScopeClosed(ScheduledTaskObservationContext context) {
        if (leave.get() != null) {
            leave.get().run();
            leave.remove();
        }
    }

    @Override
    public void onStop(ScheduledTaskObservationContext context) {
        Guard.attempt("report an end", () -> context.<Run>getRequired(Run.class).endPart(context.getError()));
    }
}
