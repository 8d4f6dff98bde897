package tickwatch.agent;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicBoolean;
import tickwatch.reporting.Reflect;
import tickwatch.reporting.Run;

/** Follows a run into the {@code @Async} methods that it calls, to its real end. */
final class AsyncCalls {
    private static final String ASYNC = "org.springframework.aop.interceptor.AsyncExecutionAspectSupport";
    /** The task on this thread whose own method is {@code @Async}, until it has been handed over. */
    private static final ThreadLocal<Task> HANDING_OVER = new ThreadLocal<>();

    private final Tasks tasks;

    AsyncCalls(Tasks tasks) {
        this.tasks = tasks;
    }

    List<Hook> hooks() {
        return Arrays.asList(
                Hook.around(ASYNC, "doSubmit", this::submit)
                        .taking("(Ljava/util/concurrent/Callable;")
                        .replacingFirstArgument(),
                // The exception of a method that returns nothing gets no further than this.
                Hook.before(ASYNC, "handleError", (self, arguments) -> {
                    if (Run.current() != null) {
                        Run.current().fail((Throwable) arguments[0]);
                    }
                }));
    }

    /** Such a run starts only once it has a thread, so that one which waits for a full pool is missed. */
    static Hook.Exit handOver(Task task, Run run) {
        HANDING_OVER.set(task);
        Hook.Exit end = Hook.during(run);
        return (none, thrown) -> {
            // Without @EnableAsync it has run on this thread, and so will the next.
            if (HANDING_OVER.get() != null) {
                HANDING_OVER.remove();
                task.name.isAsync = false;
                run.start();
            }
            end.exit(null, thrown);
        };
    }

    private Hook.Exit submit(Object interceptor, Object[] arguments) throws Exception {
        Run run = Run.current();
        if (run == null) {
            return null;
        }
        Task task = HANDING_OVER.get();
        HANDING_OVER.remove();
        notePool(arguments[1], task);
        Callable<?> work = (Callable<?>) arguments[0];
        AtomicBoolean isClaimed = new AtomicBoolean();
        run.addPart();
        arguments[0] = (Callable<Object>) () -> {
            Hook.Exit end = isClaimed.getAndSet(true) ? null : Hook.during(task == null ? run : run.start());
            try {
                Object result = work.call();
                WatchedRunnable.finish(end, null);
                return result;
            } catch (Throwable thrown) {
                WatchedRunnable.finish(end, thrown);
                throw thrown;
            }
        };
        // A pool that refuses the work says so to the caller, which may handle it.
        return (future, thrown) -> {
            if (thrown != null && !isClaimed.getAndSet(true)) {
                run.endPart(null);
            }
        };
    }

    private void notePool(Object executor, Task task) throws Exception {
        if (!Reflect.has(executor, "getThreadPoolExecutor")) {
            return;
        }
        ThreadPoolExecutor pool = (ThreadPoolExecutor) Reflect.call(executor, "getThreadPoolExecutor");
        Object beanName = Reflect.field(executor, "beanName");
        String name = beanName == null ? "taskExecutor" : beanName.toString();
        tasks.addAsyncPool(name, pool);
        if (task != null) {
            task.poolName = name;
            task.pool = pool;
        }
    }
}
