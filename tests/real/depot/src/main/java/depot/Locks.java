package depot;

import java.io.File;
import java.util.Optional;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.spring.annotation.EnableSchedulerLock;
import net.javacrumbs.shedlock.spring.annotation.SchedulerLock;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Profile;
import org.springframework.scheduling.annotation.Scheduled;

/** Jobs for several replicas, which keep their locks in a shared folder. */
@Configuration
@Profile("locks")
@EnableSchedulerLock(defaultLockAtMostFor = "1m")
public class Locks {
    /** Gives each fire time to the first replica that asks. */
    private static boolean take(String lock, long period) {
        return new File(System.getProperty("shared"), lock + (System.currentTimeMillis() + 100) / period).mkdir();
    }

    @Bean
    static LockProvider lockProvider() {
        return lock -> take(lock.getName(), 2000) ? Optional.of(Thread::yield) : Optional.empty();
    }

    @Scheduled(cron = "*/2 * * * * *")
    @SchedulerLock(name = "invoice")
    public void invoice() {
        Faults.throwOn("fail-locked");
    }

    @Scheduled(cron = "*/4 * * * * *")
    public void reconcile() throws InterruptedException {
        if (take("reconcile", 4000)) {
            Thread.sleep(2500);
            Faults.throwOn("fail-locked");
        }
    }

    @Scheduled(fixedRate = 1000)
    public void refresh() {
        Faults.throwOn("fail-here");
    }

    @Scheduled(fixedDelay = 1000)
    public void evict() throws InterruptedException {
        Thread.sleep(700);
    }
}
