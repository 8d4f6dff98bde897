package tickwatch.reporting;

import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Date;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TimeZone;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Lists the jobs of Quartz schedulers, on a thread of its own because their stores may be databases. */
public final class QuartzJobs implements Surveyed {
    /** Another node of a cluster gives no notice of its edits. */
    private static final long RESCAN_MS = 10_000;

    private static final long SHORTEST_REST_MS = 500;
    /** It rests this many times as long as a scan took. */
    private static final int RESTS = 10;

    private static final long LONGEST_START_MS = 60_000;
    private static final long FIRST_SCAN_NS = TimeUnit.MINUTES.toNanos(1);

    private final Map<String, Watched> schedulers = new ConcurrentHashMap<>();
    private final Semaphore changes = new Semaphore(0);
    private Thread scanner;

    private static final class Watched {
        final long addedNs = System.nanoTime();
        final Object scheduler;
        final long startsAtMs;
        volatile Map<String, Job> jobs;
        volatile boolean hasOwnPool;
        boolean hasRun;

        Watched(Object scheduler, long startsAtMs) {
            this.scheduler = scheduler;
            this.startsAtMs = startsAtMs;
        }
    }

    /** Takes an {@code org.quartz.Scheduler} that starts after this delay. */
    public synchronized void add(Object scheduler, long delayMs) throws Exception {
        String name = (String) Reflect.call(scheduler, "getSchedulerName");
        Watched known = schedulers.get(name);
        if (known == null || (Boolean) Reflect.call(known.scheduler, "isShutdown")) {
            schedulers.put(name, new Watched(scheduler, System.currentTimeMillis() + delayMs));
        }
        changed();
        if (scanner == null) {
            scanner = new Thread(this::work, "tickwatch-quartz");
            scanner.setDaemon(true);
            scanner.start();
        }
    }

    public void changed() {
        if (changes.availablePermits() == 0) {
            changes.release();
        }
    }

    private synchronized boolean isStillNeeded() {
        scanner = schedulers.isEmpty() ? null : scanner;
        return scanner != null;
    }

    private void work() {
        while (isStillNeeded()) {
            Guard.attempt("wait for Quartz", () -> {
                changes.tryAcquire(RESCAN_MS, TimeUnit.MILLISECONDS);
                long began = System.nanoTime();
                schedulers.forEach((name, watched) -> Guard.attempt("list Quartz's jobs", () -> scan(name, watched)));
                long tookMs = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - began);
                Thread.sleep(Math.max(SHORTEST_REST_MS, Math.min(tookMs * RESTS, RESCAN_MS * 6)));
            });
        }
    }

    private void scan(String name, Watched watched) throws Exception {
        Object scheduler = watched.scheduler;
        if ((Boolean) Reflect.call(scheduler, "isShutdown")) {
            schedulers.remove(name, watched);
            return;
        }
        Map<String, List<Job>> found = new HashMap<>();
        boolean isSwitchedOff = isSwitchedOff(watched);
        Object anyGroup = Reflect.classBeside(scheduler, "org.quartz.impl.matchers.GroupMatcher")
                .getMethod("anyJobGroup")
                .invoke(null);
        for (Object key :
                isSwitchedOff ? Collections.emptySet() : (Set<?>) Reflect.call(scheduler, "getJobKeys", anyGroup)) {
            Object detail = detail(scheduler, key);
            if (detail == null) {
                continue;
            }
            boolean isElastic = QuartzRuns.isElasticJob(detail);
            watched.hasOwnPool = !isElastic;
            for (Job job : triggers(watched, key, detail)) {
                Job placed =
                        isElastic ? job.with("suspended", isDisabled(detail) ? true : null) : job.with("pool", name);
                found.computeIfAbsent(QuartzRuns.nameOf(detail), unused -> new ArrayList<>())
                        .add(placed);
            }
        }
        Map<String, Job> jobs = new HashMap<>();
        found.forEach((job, triggers) -> jobs.put(job, Job.oneOf(triggers)));
        watched.jobs = jobs;
    }

    /** Quartz is in standby while it starts, too. */
    private static boolean isSwitchedOff(Watched watched) throws Exception {
        boolean isInStandby = (Boolean) Reflect.call(watched.scheduler, "isInStandbyMode");
        watched.hasRun |= !isInStandby;
        return isInStandby && (watched.hasRun || System.currentTimeMillis() - watched.startsAtMs > LONGEST_START_MS);
    }

    /** Null if it has been deleted. One whose class is gone from the application costs no other its listing. */
    private static Object detail(Object scheduler, Object key) throws Exception {
        try {
            return Reflect.call(scheduler, "getJobDetail", key);
        } catch (Exception fault) {
            if (!(fault.getCause() instanceof ClassNotFoundException)) {
                throw fault;
            }
            Guard.warnOnce("Quartz cannot load the class of its job " + key + ", which is not watched.");
            return null;
        }
    }

    private static List<Job> triggers(Watched watched, Object key, Object detail) throws Exception {
        List<Job> jobs = new ArrayList<>();
        // Quartz corrected the spelling in 2.4.
        String getter = "isConcurrent"
                + (Reflect.has(detail, "isConcurrentExecutionDisallowed") ? "Execution" : "Exection") + "Disallowed";
        boolean waitsForItself = (Boolean) Reflect.call(detail, getter) || QuartzRuns.isElasticJob(detail);
        for (Object trigger : (List<?>) Reflect.call(watched.scheduler, "getTriggersOfJob", key)) {
            if (!QuartzRuns.repeats(trigger) || Reflect.call(trigger, "getNextFireTime") == null) {
                continue;
            }
            Object triggerKey = Reflect.call(trigger, "getKey");
            String state = Reflect.call(watched.scheduler, "getTriggerState", triggerKey)
                    .toString();
            long startsAtMs = Math.max(((Date) Reflect.call(trigger, "getStartTime")).getTime(), watched.startsAtMs);
            jobs.add(schedule(trigger)
                    .firstDueIn(0, startsAtMs)
                    .with("concurrency", waitsForItself ? "skip" : null)
                    .with("suspended", state.equals("PAUSED") ? true : null)
                    .with(
                            "halted",
                            state.equals("ERROR")
                                    ? "Its Quartz trigger " + triggerKey
                                            + " is in the ERROR state, and will not fire until it is reset."
                                    : null));
        }
        if (jobs.isEmpty() && (Boolean) Reflect.call(detail, "isDurable")) {
            jobs.add(Job.UNSCHEDULED);
        }
        return jobs;
    }

    /** None where tickwatch would expect runs that Quartz does not owe. */
    private static Job schedule(Object trigger) throws Exception {
        if (Reflect.call(trigger, "getCalendarName") != null) {
            return Job.UNSCHEDULED;
        }
        if (Reflect.has(trigger, "getCronExpression")) {
            ZoneId zone = ((TimeZone) Reflect.call(trigger, "getTimeZone")).toZoneId();
            return Job.cron((String) Reflect.call(trigger, "getCronExpression"), "quartz", zone);
        }
        boolean isSimple = Reflect.has(trigger, "getRepeatInterval") && !Reflect.has(trigger, "getRepeatIntervalUnit");
        return isSimple ? Job.interval(false, (Long) Reflect.call(trigger, "getRepeatInterval")) : Job.UNSCHEDULED;
    }

    /** ElasticJob's trigger goes on firing for a job that is switched off on every server. */
    private static boolean isDisabled(Object detail) throws Exception {
        Map<?, ?> data = (Map<?, ?>) Reflect.call(detail, "getJobDataMap");
        Object facade = data.containsKey("jobFacade")
                ? data.get("jobFacade")
                : Reflect.field(data.get("jobExecutor"), "jobFacade");
        Object servers = Reflect.field(Reflect.field(facade, "shardingService"), "serverService");
        return Reflect.has(servers, "hasAvailableServers") && !(Boolean) Reflect.call(servers, "hasAvailableServers");
    }

    @Override
    public Map<String, Job> jobs() {
        Map<String, Job> jobs = new HashMap<>();
        for (Watched watched : schedulers.values()) {
            if (watched.jobs != null) {
                jobs.putAll(watched.jobs);
            } else if (System.nanoTime() - watched.addedNs < FIRST_SCAN_NS) {
                return null;
            }
        }
        return jobs;
    }

    @Override
    public Map<String, Load> pools() throws Exception {
        Map<String, Load> pools = new HashMap<>();
        for (Map.Entry<String, Watched> entry : schedulers.entrySet()) {
            Object scheduler = entry.getValue().scheduler;
            int size = (Integer) Reflect.call(Reflect.call(scheduler, "getMetaData"), "getThreadPoolSize");
            if (size > 0 && entry.getValue().hasOwnPool) {
                pools.put(
                        entry.getKey(),
                        new Load(size, ((List<?>) Reflect.call(scheduler, "getCurrentlyExecutingJobs")).size(), null));
            }
        }
        return pools;
    }
}
