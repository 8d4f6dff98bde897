package tickwatch.spring;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.RunnableScheduledFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.scheduling.SchedulingAwareRunnable;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.concurrent.ConcurrentTaskScheduler;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.scheduling.config.ScheduledTaskRegistrar;
import org.springframework.scheduling.config.Task;
import org.springframework.scheduling.config.TaskSchedulerRouter;
import org.springframework.util.StringUtils;

/** The thread pools that {@code @Scheduled} methods run on. */
final class SchedulerPools {
    private static final String DEFAULT = TaskSchedulerRouter.DEFAULT_TASK_SCHEDULER_BEAN_NAME;
    /** Jobs that are due at the same instant wait a moment for each other, which is no backlog. */
    private static final long OVERDUE_MS = 1000;

    private final Map<String, ScheduledThreadPoolExecutor> used = new HashMap<>();
    private final ListableBeanFactory beans;
    private final ScheduledTaskRegistrar registrar;

    SchedulerPools(ListableBeanFactory beans, ScheduledTaskRegistrar registrar) {
        this.beans = beans;
        this.registrar = registrar;
    }

    /** Null if the task runs on no pool that can be measured. A pool is sampled once it has been named. */
    String nameFor(Task task) {
        String qualifier = task.getRunnable() instanceof SchedulingAwareRunnable aware ? aware.getQualifier() : null;
        Object scheduler = registrar.getScheduler();
        String name = DEFAULT;
        if (scheduler instanceof TaskSchedulerRouter) {
            name = StringUtils.hasText(qualifier) ? qualifier : defaultBeanName();
            scheduler = beans.containsBean(name) ? beans.getBean(name) : null;
        }
        if (!(executorOf(scheduler) instanceof ScheduledThreadPoolExecutor pool)) {
            return null;
        }
        used.put(name, pool);
        return name;
    }

    private String defaultBeanName() {
        String[] names = beans.getBeanNamesForType(TaskScheduler.class);
        if (names.length == 0) {
            names = beans.getBeanNamesForType(ScheduledExecutorService.class);
        }
        return names.length == 1 ? names[0] : DEFAULT;
    }

    private static Object executorOf(Object scheduler) {
        if (scheduler instanceof ThreadPoolTaskScheduler pooled) {
            return pooled.getScheduledExecutor();
        }
        return scheduler instanceof ConcurrentTaskScheduler adapter ? adapter.getConcurrentExecutor() : scheduler;
    }

    Map<String, Surveyed.Load> loads() {
        Map<String, Surveyed.Load> loads = new HashMap<>();
        used.forEach((name, pool) -> {
            // The queue also holds every task that waits for its next time.
            int overdue = (int)
                    pool.getQueue().stream().filter(SchedulerPools::isOverdue).count();
            loads.put(name, new Surveyed.Load(Math.max(pool.getCorePoolSize(), 1), pool.getActiveCount(), overdue));
        });
        return loads;
    }

    private static boolean isOverdue(Runnable queued) {
        return queued instanceof RunnableScheduledFuture<?> task
                && !task.isCancelled()
                && task.getDelay(TimeUnit.MILLISECONDS) <= -OVERDUE_MS;
    }
}
