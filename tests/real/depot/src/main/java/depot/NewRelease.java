package depot;

import org.springframework.context.annotation.Profile;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** What the old release's tally has become. */
@Component
@Profile("new")
public class NewRelease {
    @Scheduled(cron = "* * * * * *")
    public void tally() {}
}
