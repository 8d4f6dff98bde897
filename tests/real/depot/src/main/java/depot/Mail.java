package depot;

import org.springframework.context.annotation.Profile;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** Work that goes on after the scheduler's thread has returned. */
@Component
@Profile("jobs")
public class Mail {
    @Async
    @Scheduled(cron = "*/2 * * * * *")
    public void send() throws InterruptedException {
        Thread.sleep(200);
        Faults.throwOn("fail");
    }

    @Async
    public void deliver() {
        Faults.throwOn("fail");
    }
}
