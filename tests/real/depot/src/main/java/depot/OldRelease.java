package depot;

import org.springframework.context.annotation.Profile;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** The jobs that the next release renames or removes. */
@Component
@Profile("old")
public class OldRelease {
    @Scheduled(cron = "* * * * * *")
    public void tally() {}

    @Scheduled(fixedDelay = 1000)
    public void archive() throws InterruptedException {
        if (Faults.has("hold")) {
            System.out.println("The archive is held.");
            Faults.waitWhile("hold");
        }
    }
}
