package tickwatch.agent;

import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.temporal.TemporalAccessor;
import java.util.Arrays;
import java.util.Date;
import java.util.List;
import java.util.TimeZone;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import tickwatch.reporting.Job;
import tickwatch.reporting.Reflect;

/** Follows Spring's task schedulers, through which {@code @Scheduled} and every other way of scheduling go. */
final class SpringSchedulers {
    private static final String SPRING = "org.springframework.scheduling.";
    private static final String SCHEDULERS = SPRING + "concurrent.*TaskScheduler";
    private static final long SAME_TIME_MS = 1000;

    /** The task that Spring is scheduling on this thread with a trigger. */
    private final ThreadLocal<Task> triggered = new ThreadLocal<>();

    private final ThreadLocal<Reading> reading = new ThreadLocal<>();
    private final Tasks tasks;
    private final Names names;
    private final JdkSchedulers jdk;

    /** A trigger is any code at all. What it first asks of a cron expression or a period gives its schedule away. */
    private static final class Reading {
        Job schedule;
        Object next;
    }

    SpringSchedulers(Tasks tasks, Names names, JdkSchedulers jdk) {
        this.tasks = tasks;
        this.names = names;
        this.jdk = jdk;
    }

    List<Hook> hooks() {
        Hook.Advice interval = (self, arguments) -> schedule(self, arguments, jdk.springInterval);
        Hook.Advice period = (self, arguments) -> read(() -> periodOf(self));
        return Arrays.asList(
                Hook.around(SCHEDULERS, "schedule", (self, arguments) -> schedule(self, arguments, triggered))
                        .taking("(Ljava/lang/Runnable;Lorg/springframework/scheduling/Trigger;)")
                        .replacingFirstArgument(),
                Hook.around(SCHEDULERS, "scheduleAtFixedRate", interval)
                        .taking("(Ljava/lang/Runnable;")
                        .replacingFirstArgument(),
                Hook.around(SCHEDULERS, "scheduleWithFixedDelay", interval)
                        .taking("(Ljava/lang/Runnable;")
                        .replacingFirstArgument(),
                // A registrar schedules later, when the code that made a lambda is no longer on the stack.
                Hook.constructed(SPRING + "config.Task", (self, arguments) -> names.of(arguments[0])),
                Hook.around(
                        SPRING + "concurrent.ReschedulingRunnable", "schedule", (self, arguments) -> reschedule(self)),
                Hook.around(
                        SPRING + "support.CronExpression",
                        "next",
                        (self, arguments) -> read(() -> {
                            boolean isZoned = arguments[0] instanceof ZonedDateTime;
                            return Job.cron(
                                    self.toString(),
                                    "spring",
                                    isZoned ? ((ZonedDateTime) arguments[0]).getZone() : ZoneId.systemDefault());
                        })),
                Hook.around(
                        SPRING + "support.CronSequenceGenerator",
                        "next",
                        (self, arguments) -> read(() -> Job.cron(
                                (String) Reflect.field(self, "expression"),
                                "spring",
                                ((TimeZone) Reflect.field(self, "timeZone")).toZoneId()))),
                Hook.around(SPRING + "support.PeriodicTrigger", "nextExecution", period),
                Hook.around(SPRING + "support.PeriodicTrigger", "nextExecutionTime", period));
    }

    private Hook.Exit schedule(Object scheduler, Object[] arguments, ThreadLocal<Task> scheduling) throws Exception {
        Names.Name name = names.of(arguments[0]);
        // This one starts a thread for each run, except at a fixed delay.
        boolean hasPool = !Reflect.has(scheduler, "getConcurrencyLimit");
        Object beanName = Reflect.field(scheduler, "beanName");
        Task task = name == null ? null : tasks.add(name, true);
        if (task == null) {
            return null;
        }
        task.waitsForItself = hasPool;
        task.poolName = beanName == null ? "taskScheduler" : beanName.toString();
        arguments[0] = new WatchedRunnable((Runnable) arguments[0], task, tasks);
        Task outer = scheduling.get();
        scheduling.set(task);
        return (future, thrown) -> {
            scheduling.set(outer);
            task.isCancelled |= future == null;
            if (task.future == null) {
                task.future = (Future<?>) future;
            }
        };
    }

    private Hook.Exit reschedule(Object rescheduler) {
        if (triggered.get() != null) {
            tasks.bind(rescheduler, triggered.get());
            triggered.remove();
        }
        Task task = tasks.of(rescheduler);
        if (task == null) {
            return null;
        }
        Reading outer = reading.get();
        Reading read = new Reading();
        reading.set(read);
        Runnable done = jdk.expectFuture(rescheduler, task);
        return (future, thrown) -> {
            done.run();
            reading.set(outer);
            if (future != null) {
                follow(task, read, millis(Reflect.field(rescheduler, "scheduledExecutionTime")));
            } else if (thrown == null) {
                task.isCancelled = true;
            }
        };
    }

    /** A trigger that then picks another time, as for a holiday, does not keep to that schedule. */
    private static void follow(Task task, Reading read, long dueMs) {
        if (read.next == null || Math.abs(millis(read.next) - dueMs) > SAME_TIME_MS) {
            task.schedule = Job.UNSCHEDULED;
        } else if (!read.schedule.schedule().equals(task.schedule.schedule())) {
            task.schedule = read.schedule.firstDueIn(0, dueMs);
        }
    }

    private Hook.Exit read(Callable<Job> schedule) throws Exception {
        Reading read = reading.get();
        if (read == null || read.schedule != null) {
            return null;
        }
        read.schedule = schedule.call();
        return (next, thrown) -> read.next = next;
    }

    private static Job periodOf(Object trigger) throws IllegalAccessException {
        Object period = Reflect.field(trigger, "period");
        long periodMs = period instanceof Duration ? ((Duration) period).toMillis() : (Long) period;
        return Job.interval(!(Boolean) Reflect.field(trigger, "fixedRate"), periodMs);
    }

    private static long millis(Object time) {
        if (time instanceof Date) {
            return ((Date) time).getTime();
        }
        Object zoned = time instanceof LocalDateTime ? ((LocalDateTime) time).atZone(ZoneId.systemDefault()) : time;
        return Instant.from((TemporalAccessor) zoned).toEpochMilli();
    }
}
