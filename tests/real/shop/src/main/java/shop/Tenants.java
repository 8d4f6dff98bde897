package shop;

import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.scheduling.annotation.SchedulingConfigurer;
import org.springframework.scheduling.config.ScheduledTaskRegistrar;
import org.springframework.stereotype.Component;

/** Tasks that are scheduled in code, which Actuator names only for this class. */
@Component
@ConditionalOnProperty("tenants")
public class Tenants implements SchedulingConfigurer {
    @Override
    public void configureTasks(ScheduledTaskRegistrar tasks) {
        tasks.addCronTask(() -> {}, "* * * * * *");
        tasks.addCronTask(Faults::failIfAsked, "* * * * * *");
        tasks.addCronTask(() -> {}, "0 0 2 * * *");
    }
}
