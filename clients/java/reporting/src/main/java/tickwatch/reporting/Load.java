package tickwatch.reporting;

import java.util.concurrent.RunnableScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** How busy a thread pool is. */
public final class Load {
    /** Jobs that are due at the same instant wait a moment for each other, which is no backlog. */
    private static final long OVERDUE_MS = 1000;

    final int size;
    final int active;
    /** The tasks that are due and waiting, or null if unknown. */
    final Integer queued;

    Load(int size, int active, Integer queued) {
        this.size = size;
        this.active = active;
        this.queued = queued;
    }

    public static Load of(ThreadPoolExecutor pool) {
        if (pool instanceof ScheduledThreadPoolExecutor) {
            // Its queue also holds every task that waits for its next time.
            int overdue = (int) pool.getQueue().stream().filter(Load::isOverdue).count();
            return new Load(Math.max(pool.getCorePoolSize(), 1), pool.getActiveCount(), overdue);
        }
        // It grows past its core only once its queue is full.
        boolean canQueue = pool.getQueue().remainingCapacity() > 0;
        int size = canQueue ? Math.max(pool.getCorePoolSize(), pool.getPoolSize()) : pool.getMaximumPoolSize();
        return new Load(
                Math.max(size, 1), pool.getActiveCount(), pool.getQueue().size());
    }

    private static boolean isOverdue(Runnable queued) {
        RunnableScheduledFuture<?> task = (RunnableScheduledFuture<?>) queued;
        return !task.isCancelled() && task.getDelay(TimeUnit.MILLISECONDS) <= -OVERDUE_MS;
    }

    boolean isPressed() {
        return active >= size && (queued == null || queued > 0);
    }
}
