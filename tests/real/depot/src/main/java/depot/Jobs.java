package depot;

import java.util.logging.ConsoleHandler;
import java.util.logging.Level;
import org.apache.logging.log4j.LogManager;
import org.slf4j.LoggerFactory;
import org.springframework.context.annotation.Profile;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;
import tickwatch.Tickwatch;

/** Annotated methods, with the ways in which real ones hide their failures. */
@Component
@Profile("jobs")
public class Jobs {
    private final java.util.logging.Logger jul = java.util.logging.Logger.getLogger("depot.jul");
    private final Object shelves = new Object();
    private final Mail mail;

    Jobs(Mail mail) {
        this.mail = mail;
        // Boot would pass it on to Logback.
        jul.setUseParentHandlers(false);
        jul.addHandler(new ConsoleHandler());
        Faults.on("stocktake", () -> {
            LoggerFactory.getLogger(Jobs.class).error("This is no job's error.");
            synchronized (shelves) {
                Faults.waitWhile("stocktake");
            }
        });
    }

    @Scheduled(cron = "* * * * * *", zone = "Asia/Shanghai")
    public void settle() {
        Faults.throwOn("fail");
    }

    @Scheduled(fixedDelay = 1000)
    private void sweep() {
        Faults.throwOn("fail");
    }

    @Scheduled(fixedRate = 1000)
    public void dispatch() {
        mail.deliver();
    }

    @Scheduled(fixedDelay = 1000)
    public void logback() {
        try {
            Faults.throwOn("fail");
        } catch (IllegalStateException fault) {
            LoggerFactory.getLogger(Jobs.class).error("Caught for {}", "Logback", fault);
        }
    }

    @Scheduled(fixedDelay = 1000)
    public void log4j() {
        try {
            Faults.throwOn("fail");
        } catch (IllegalStateException fault) {
            LogManager.getLogger(Jobs.class).error("Caught for {}", "Log4j", fault);
        }
    }

    @Scheduled(fixedDelay = 1000)
    public void jul() {
        try {
            Faults.throwOn("fail");
        } catch (IllegalStateException fault) {
            jul.log(Level.SEVERE, "Caught for JUL", fault);
        }
    }

    @Scheduled(fixedDelay = 1000)
    public void export() {
        synchronized (shelves) {
            Tickwatch.count("parcels", 12);
        }
    }

    @Scheduled(fixedDelay = 1000)
    public void grumble() {
        LoggerFactory.getLogger(Jobs.class).warn("A warning is no error.");
    }

    @Scheduled(fixedDelay = 1000)
    public void standBy() {
        if (Faults.has("holiday")) {
            Tickwatch.skipped();
        } else if (Faults.has("follower")) {
            Tickwatch.locked();
        }
    }

    @Scheduled(fixedRate = 1000, initialDelay = 3_600_000)
    public void warmUp() {}
}
