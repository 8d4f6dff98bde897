package tickwatch.agent;

import tickwatch.reporting.Guard;

/** A Spring task, with each of its runs reported. It sits inside Spring's error handler, so it sees the exception. */
final class WatchedRunnable implements Runnable {
    private final Runnable inner;
    private final Task task;
    private final Tasks tasks;

    WatchedRunnable(Runnable inner, Task task, Tasks tasks) {
        this.inner = inner;
        this.task = task;
        this.tasks = tasks;
    }

    @Override
    public void run() {
        Hook.Exit end = begin();
        try {
            inner.run();
        } catch (Throwable thrown) {
            finish(end, thrown);
            throw thrown;
        }
        finish(end, null);
    }

    private Hook.Exit begin() {
        try {
            if (task.name.hasNoEnd) {
                tasks.newRun(task).start();
                return null;
            }
            return task.name.isAsync ? AsyncCalls.handOver(task, tasks.newRun(task)) : tasks.beginRun(task);
        } catch (Throwable fault) {
            Guard.report("report a start", fault);
            return null;
        }
    }

    static void finish(Hook.Exit end, Throwable thrown) {
        if (end != null) {
            Guard.attempt("report an end", () -> end.exit(null, thrown));
        }
    }

    @Override
    public String toString() {
        return inner.toString();
    }
}
