package depot;

import org.springframework.context.annotation.Profile;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** Every replica pays, which is a fault once there are two. */
@Component
@Profile("unlocked")
public class Unlocked {
    @Scheduled(cron = "*/2 * * * * *")
    public void pay() {}
}
