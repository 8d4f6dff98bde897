package tickwatch.agent;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.stream.Collectors;
import tickwatch.reporting.Guard;
import tickwatch.reporting.Job;
import tickwatch.reporting.Load;
import tickwatch.reporting.Reporter;
import tickwatch.reporting.Run;
import tickwatch.reporting.Surveyed;

/** The live tasks, the jobs that they make, and the pools that run them. */
final class Tasks implements Surveyed {
    private static final int MOST_TASKS = 10_000;
    private static final int MOST_POOLS = 200;

    private final Reporter reporter;
    private final Lifecycle lifecycle;
    /** In the order in which they were scheduled, which decides their numbers. */
    private final Map<String, List<Task>> byName = new HashMap<>();
    /** The objects by which schedulers know them: futures and TimerTasks. */
    private final Map<Object, Task> byHandle = Collections.synchronizedMap(new IdentityHashMap<>());

    private final Map<String, ThreadPoolExecutor> asyncPools = new ConcurrentHashMap<>();
    private final Map<ThreadPoolExecutor, String> unnamedPools = new WeakHashMap<>();
    private volatile Map<String, ThreadPoolExecutor> pools = Collections.emptyMap();
    private int count;

    Tasks(Reporter reporter, Lifecycle lifecycle) {
        this.reporter = reporter;
        this.lifecycle = lifecycle;
    }

    /** Null past the limit. */
    synchronized Task add(Names.Name name, boolean isWrapped) {
        if (count >= MOST_TASKS) {
            Guard.warnOnce("there are over " + MOST_TASKS + " periodic tasks, and the rest are not watched.");
            return null;
        }
        Task task = new Task(name, isWrapped);
        byName.computeIfAbsent(name.text, unused -> new ArrayList<>()).add(task);
        count++;
        lifecycle.noteTask();
        return task;
    }

    void bind(Object handle, Task task) {
        byHandle.put(handle, task);
    }

    void unbind(Object handle) {
        byHandle.remove(handle);
    }

    Task of(Object handle) {
        return byHandle.get(handle);
    }

    List<Task> onTimer(Thread thread) {
        synchronized (byHandle) {
            return byHandle.values().stream()
                    .filter(task -> task.timerThread == thread && !task.isOver())
                    .collect(Collectors.toList());
        }
    }

    void addAsyncPool(String name, ThreadPoolExecutor pool) {
        if (asyncPools.size() < MOST_POOLS) {
            asyncPools.put(name, pool);
        }
    }

    /** It has not started yet. */
    Run newRun(Task task) {
        if (task.job == null) {
            synchronized (this) {
                number(byName.getOrDefault(task.name.text, Collections.emptyList()));
            }
        }
        return new Run(reporter, task.job == null ? task.name.text : task.job);
    }

    Hook.Exit beginRun(Task task) {
        Run run = newRun(task);
        return Hook.during(task.reportsThisRun() ? run.start() : run);
    }

    /** A task takes the lowest number that is free, so one that is cancelled and scheduled anew keeps its job. */
    private static void number(List<Task> namesakes) {
        Set<String> taken = new HashSet<>();
        namesakes.stream().filter(task -> !task.isOver() && task.halted == null).forEach(task -> taken.add(task.job));
        int number = 1;
        for (Task task : namesakes) {
            while (task.job == null && !task.isOver()) {
                String job = number == 1 || task.name.isMethod ? task.name.text : task.name.text + "." + number;
                number++;
                if (taken.add(job) || task.name.isMethod) {
                    task.job = job;
                    namesakes.stream()
                            .filter(other -> other != task && other.halted != null && job.equals(other.job))
                            .forEach(replaced -> replaced.isCancelled = true);
                }
            }
        }
    }

    private synchronized List<Task> live() {
        List<Task> live = new ArrayList<>();
        for (List<Task> namesakes : byName.values()) {
            number(namesakes);
            namesakes.removeIf(Task::isOver);
            live.addAll(namesakes);
        }
        byName.values().removeIf(List::isEmpty);
        byHandle.values().removeIf(Task::isOver);
        count = live.size();
        return live;
    }

    @Override
    public Map<String, Job> jobs() {
        List<Task> live = live();
        live.sort(Comparator.comparing(task -> task.job));
        Map<ThreadPoolExecutor, Integer> members = new IdentityHashMap<>();
        live.forEach(task -> members.merge(task.pool, 1, Integer::sum));
        Map<String, ThreadPoolExecutor> used = new HashMap<>();
        Map<String, List<Job>> schedules = new HashMap<>();
        for (Task task : live) {
            ThreadPoolExecutor pool = task.pool;
            String poolName = pool == null ? null : task.poolName;
            // A task that has an executor to itself can be held up by no other.
            if (pool != null && poolName == null && members.getOrDefault(pool, 0) > 1) {
                poolName = unnamedPools.computeIfAbsent(
                        pool, unused -> task.job.replaceAll("^([a-z0-9_]+\\.)+", "") + "-executor");
            }
            if (poolName != null) {
                used.put(poolName, pool);
            }
            schedules
                    .computeIfAbsent(task.job, unused -> new ArrayList<>())
                    .add(task.listing().with("pool", poolName));
        }
        pools = used;
        Map<String, Job> jobs = new HashMap<>();
        schedules.forEach((job, all) -> jobs.put(job, Job.oneOf(all)));
        return jobs;
    }

    @Override
    public Map<String, Load> pools() {
        asyncPools.values().removeIf(ThreadPoolExecutor::isShutdown);
        Map<String, Load> loads = new HashMap<>();
        asyncPools.forEach((name, pool) -> loads.put(name, Load.of(pool)));
        pools.forEach((name, pool) -> loads.put(name, Load.of(pool)));
        return loads;
    }
}
