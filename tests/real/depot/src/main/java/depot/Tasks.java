package depot;

import com.zaxxer.hikari.HikariDataSource;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.sql.SQLException;
import java.util.Timer;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import org.springframework.boot.ApplicationArguments;
import org.springframework.boot.ApplicationRunner;
import org.springframework.context.annotation.Profile;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.TriggerContext;
import org.springframework.scheduling.annotation.SchedulingConfigurer;
import org.springframework.scheduling.config.ScheduledTaskRegistrar;
import org.springframework.scheduling.support.CronTrigger;
import org.springframework.stereotype.Component;
import org.springframework.util.ReflectionUtils;

/** Tasks that are scheduled in code. */
@Component
@Profile("tasks")
public class Tasks implements SchedulingConfigurer, ApplicationRunner {
    private final TaskScheduler scheduler;
    private final HikariDataSource database = new HikariDataSource();

    Tasks(TaskScheduler scheduler) {
        this.scheduler = scheduler;
    }

    @Override
    public void configureTasks(ScheduledTaskRegistrar registrar) {
        registrar.addTriggerTask(() -> reprice(), context -> next(new CronTrigger(storedCron()), context));
    }

    @Override
    public void run(ApplicationArguments arguments) throws SQLException {
        scheduler.schedule(new Report("north"), new CronTrigger("* * * * * *"));
        ScheduledFuture<?> south = scheduler.schedule(new Report("south"), new CronTrigger("* * * * * *"));
        Faults.on("cancel", () -> south.cancel(false));
        Faults.on("add", () -> scheduler.schedule(new Report("west"), new CronTrigger("* * * * * *")));

        Executors.newScheduledThreadPool(1).scheduleWithFixedDelay(this::poll, 0, 1, TimeUnit.SECONDS);
        Timer timer = new Timer("reaper");
        timer.schedule(new Reaper(), 0, 1000);
        timer.schedule(new Bystander(), 0, 1000);

        // The pool now schedules housekeeping of its own.
        database.setJdbcUrl("jdbc:h2:mem:");
        database.getConnection().close();
    }

    private void reprice() {
        Faults.throwOn("fail");
    }

    private void poll() {
        Faults.throwOn("die");
    }

    private static String storedCron() {
        try {
            return new String(
                    Files.readAllBytes(Paths.get(System.getProperty("shared"), "cron")), StandardCharsets.UTF_8);
        } catch (IOException fault) {
            throw new UncheckedIOException(fault);
        }
    }

    /** Spring 6 changed this method's name and type. */
    @SuppressWarnings("unchecked")
    private static <T> T next(CronTrigger cron, TriggerContext context) {
        Method method = ReflectionUtils.findMethod(CronTrigger.class, "nextExecution", TriggerContext.class);
        if (method == null) {
            method = ReflectionUtils.findMethod(CronTrigger.class, "nextExecutionTime", TriggerContext.class);
        }
        return (T) ReflectionUtils.invokeMethod(method, cron, context);
    }
}
