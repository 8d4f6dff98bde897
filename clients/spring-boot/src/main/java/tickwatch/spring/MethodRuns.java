package tickwatch.spring;

import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import java.lang.reflect.Method;
import org.springframework.scheduling.support.ScheduledTaskObservationContext;

/** Reports the runs of {@code @Scheduled} methods. Spring calls it on the job's own thread. */
final class MethodRuns implements ObservationHandler<ScheduledTaskObservationContext> {
    private static final ThreadLocal<Run> CURRENT = new ThreadLocal<>();

    private final Sender sender;

    MethodRuns(Sender sender) {
        this.sender = sender;
    }

    /** The run on this thread, or null. */
    static Run current() {
        return CURRENT.get();
    }

    @Override
    public boolean supportsContext(Observation.Context context) {
        return context instanceof ScheduledTaskObservationContext;
    }

    @Override
    public void onStart(ScheduledTaskObservationContext context) {
        Guard.attempt("report a start", () -> {
            Method method = context.getMethod();
            Run run = new Run(method.getDeclaringClass().getName() + "." + method.getName());
            context.put(Run.class, run);
            sender.send(run.event("start"));
        });
    }

    @Override
    public void onScopeOpened(ScheduledTaskObservationContext context) {
        CURRENT.set(context.get(Run.class));
    }

    @Override
    public void onScopeClosed(ScheduledTaskObservationContext context) {
        CURRENT.remove();
    }

    @Override
    public void onStop(ScheduledTaskObservationContext context) {
        Guard.attempt(
                "report an end",
                () -> sender.send(context.<Run>getRequired(Run.class).end(context.getError())));
    }
}
