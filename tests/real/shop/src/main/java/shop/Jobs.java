package shop;

import net.javacrumbs.shedlock.spring.annotation.SchedulerLock;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** They share Boot's one scheduler thread. */
@Component
public class Jobs {
    private static final Logger LOG = LoggerFactory.getLogger(Jobs.class);

    @Scheduled(cron = "*/2 * * * * *")
    public void settle() {
        LOG.info("begin shop.Jobs.settle");
        try {
            Faults.failIfAsked();
        } finally {
            LOG.info("done shop.Jobs.settle");
        }
    }

    @Scheduled(fixedDelay = 1000)
    public void export() throws InterruptedException {
        while (Faults.has("hold")) {
            Thread.sleep(50);
        }
    }

    @Scheduled(fixedRate = 300)
    public void heartbeat() {
        LOG.info("beat");
    }

    @Scheduled(cron = "1/2 * * * * *")
    @SchedulerLock(name = "invoice")
    public void invoice() {
        LOG.info("invoicing");
    }

    @Scheduled(cron = "0 0 2 29 2 *", zone = "Asia/Shanghai")
    public void leapDay() {
        LOG.info("leaping");
    }

    @Scheduled(fixedRate = 1000, initialDelay = 3_600_000)
    public void afterWarmUp() {
        LOG.info("warm");
    }
}
