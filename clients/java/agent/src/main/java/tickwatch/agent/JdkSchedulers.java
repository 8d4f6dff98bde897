package tickwatch.agent;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.RunnableScheduledFuture;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import tickwatch.reporting.Run;

/** Follows {@code ScheduledThreadPoolExecutor}, which Spring's schedulers use too, and {@code Timer}. */
final class JdkSchedulers {
    private static final String EXECUTOR = "java.util.concurrent.ScheduledThreadPoolExecutor";
    private static final String FUTURE = "java.util.concurrent.FutureTask";

    /** The task that Spring is scheduling on this thread at a fixed rate or delay. */
    final ThreadLocal<Task> springInterval = new ThreadLocal<>();

    private final ThreadLocal<Expected> expected = new ThreadLocal<>();
    private final Tasks tasks;
    private final Names names;

    /** A future is about to be made for this Runnable. */
    private static final class Expected {
        final Object runnable;
        final Task task;

        Expected(Object runnable, Task task) {
            this.runnable = runnable;
            this.task = task;
        }
    }

    JdkSchedulers(Tasks tasks, Names names) {
        this.tasks = tasks;
        this.names = names;
    }

    List<Hook> hooks() {
        return Arrays.asList(
                Hook.around(EXECUTOR, "scheduleAtFixedRate", (self, arguments) -> schedule(false, arguments)),
                Hook.around(EXECUTOR, "scheduleWithFixedDelay", (self, arguments) -> schedule(true, arguments)),
                Hook.constructed(EXECUTOR + "$ScheduledFutureTask", this::madeFuture),
                // Only periodic tasks are run this way.
                Hook.around(FUTURE, "runAndReset", (self, arguments) -> run((Future<?>) self)),
                Hook.before(FUTURE, "setException", (self, arguments) -> died(self, (Throwable) arguments[0])),
                Hook.around("java.util.Timer", "sched", this::scheduleOnTimer)
                        .seeingField("thread", "Ljava/util/TimerThread;"),
                Hook.before("java.util.TimerTask", "cancel", (self, arguments) -> {
                    Task task = tasks.of(self);
                    if (task != null) {
                        task.isCancelled = true;
                    }
                }),
                new Hook(
                        "java.util.TimerThread",
                        "mainLoop",
                        Hook.Place.TIMER_TASK_CALLS,
                        (self, none) -> runOnTimer(self)));
    }

    /** The result must be run once the executor has been called. */
    Runnable expectFuture(Object runnable, Task task) {
        Expected outer = expected.get();
        expected.set(new Expected(runnable, task));
        return () -> expected.set(outer);
    }

    private Hook.Exit schedule(boolean isFixedDelay, Object[] arguments) throws Exception {
        Task fromSpring = springInterval.get();
        Names.Name name = fromSpring == null ? names.of(arguments[0]) : null;
        Task task = name == null ? fromSpring : tasks.add(name, false);
        TimeUnit unit = (TimeUnit) arguments[3];
        if (task == null) {
            return null;
        }
        if (unit != null) {
            task.repeat(isFixedDelay, unit.toMillis((Long) arguments[2]), unit.toMillis((Long) arguments[1]));
        }
        Runnable done = expectFuture(arguments[0], task);
        return (future, thrown) -> {
            done.run();
            task.isCancelled |= thrown != null;
        };
    }

    /** The executor comes first, as for any inner class. */
    private void madeFuture(Object future, Object[] arguments) {
        Expected waiting = expected.get();
        if (waiting == null || waiting.runnable != arguments[1]) {
            return;
        }
        Task task = waiting.task;
        tasks.unbind(task.future);
        tasks.bind(future, task);
        task.future = (Future<?>) future;
        task.executor = (ThreadPoolExecutor) arguments[0];
        if (task.waitsForItself && !task.name.isAsync) {
            task.pool = task.executor;
        }
    }

    private Hook.Exit run(Future<?> future) {
        Task task = tasks.of(future);
        return task == null || task.isWrapped || future.isDone() ? null : tasks.beginRun(task);
    }

    private void died(Object future, Throwable cause) {
        Task task = future instanceof RunnableScheduledFuture ? tasks.of(future) : null;
        if (task == null) {
            return;
        }
        task.halt("An exception killed this task for good: its executor will never run it again.", cause);
        if (!task.isWrapped && Run.current() != null) {
            Run.current().fail(cause);
        }
    }

    /** Both of a Timer's kinds of period count from a run's start. */
    private Hook.Exit scheduleOnTimer(Object thread, Object[] arguments) throws Exception {
        long period = Math.abs((Long) arguments[2]);
        Names.Name name = period == 0 || tasks.of(arguments[0]) != null ? null : names.of(arguments[0]);
        Task task = name == null ? null : tasks.add(name, false);
        if (task == null) {
            return null;
        }
        task.timerThread = (Thread) thread;
        task.repeat(false, period, (Long) arguments[1] - System.currentTimeMillis());
        tasks.bind(arguments[0], task);
        return (none, thrown) -> task.isCancelled |= thrown != null;
    }

    private Hook.Exit runOnTimer(Object timerTask) {
        Task task = tasks.of(timerTask);
        Hook.Exit endRun = task == null ? null : tasks.beginRun(task);
        return (none, thrown) -> {
            if (thrown != null) {
                String culprit = task == null ? "a task of " + Names.declaringClass(timerTask.getClass()) : task.job;
                String what = "An exception in " + culprit + " killed its Timer's thread, "
                        + Thread.currentThread().getName() + ": no task of that Timer will ever run again.";
                tasks.onTimer(Thread.currentThread()).forEach(victim -> victim.halt(what, thrown));
            }
            if (endRun != null) {
                endRun.exit(null, thrown);
            }
        };
    }
}
