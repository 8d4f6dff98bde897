package tickwatch.spring;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.scheduling.SchedulingAwareRunnable;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.concurrent.ConcurrentTaskScheduler;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.scheduling.config.ScheduledTaskRegistrar;
import org.springframework.scheduling.config.Task;
import org.springframework.scheduling.config.TaskSchedulerRouter;
import org.springframework.util.StringUtils;
import tickwatch.reporting.Load;

/** The thread pools that {@code @Scheduled} methods run on. */
final class SchedulerPools {
    private static final String DEFAULT = TaskSchedulerRouter.DEFAULT_TASK_SCHEDULER_BEAN_NAME;

    private final Map<String, ScheduledThreadPoolExecutor> used = new HashMap<>();
    private final ListableBeanFactory beans;
    private final ScheduledTaskRegistrar registrar;

    SchedulerPools(ListableBeanFactory beans, ScheduledTaskRegistrar registrar) {
        this.beans = beans;
        this.registrar = registrar;
    }

    /** Null if the task runs on no pool that can be measured. A pool is sampled once it has been named. */
    String nameFor(Task task) {
        String qualifier = task.getRunnable() instanceof SchedulingAwareRunnable
                ? ((SchedulingAwareRunnable) task.getRunnable()).getQualifier()
                : null;
        Object scheduler = registrar.getScheduler();
        String name = DEFAULT;
        if (scheduler instanceof TaskSchedulerRouter) {
            name = StringUtils.hasText(qualifier) ? qualifier : defaultBeanName();
            scheduler = beans.containsBean(name) ? beans.getBean(name) : null;
        }
        Object pool = executorOf(scheduler);
        if (!(pool instanceof ScheduledThreadPoolExecutor)) {
            return null;
        }
        used.put(name, (ScheduledThreadPoolExecutor) pool);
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
        if (scheduler instanceof ThreadPoolTaskScheduler) {
            return ((ThreadPoolTaskScheduler) scheduler).getScheduledExecutor();
        }
        return scheduler instanceof ConcurrentTaskScheduler
                ? ((ConcurrentTaskScheduler) scheduler).getConcurrentExecutor()
                : scheduler;
    }

    Map<String, Load> loads() {
        Map<String, Load> loads = new HashMap<>();
        used.forEach((name, pool) -> loads.put(name, Load.of(pool)));
        return loads;
    }
}
