package tickwatch.spring;

import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;

/** Reports the application's scheduled jobs once {@code tickwatch.url} is set. */
@AutoConfiguration
@ConditionalOnProperty("tickwatch.url")
@EnableConfigurationProperties(TickwatchProperties.class)
public class TickwatchAutoConfiguration {
    @Bean
    Sender tickwatchSender(TickwatchProperties properties) {
        return Sender.start(properties);
    }

    @Bean
    Surveyor tickwatchSurveyor(Sender sender, Environment environment) {
        return new Surveyor(sender, environment.getProperty("spring.application.name"));
    }

    @Bean
    ScheduledMethods tickwatchScheduledMethods(ListableBeanFactory beans, Sender sender, Surveyor surveyor) {
        return new ScheduledMethods(beans, new MethodRuns(sender), surveyor);
    }

    @Bean
    @ConditionalOnClass(name = LockWatcher.PROVIDER)
    static LockWatcher tickwatchLockWatcher() {
        return new LockWatcher();
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.quartz.Scheduler")
    static class WithQuartz {
        @Bean
        QuartzSchedulers tickwatchQuartzSchedulers(ListableBeanFactory beans, Sender sender, Surveyor surveyor) {
            return new QuartzSchedulers(beans, new QuartzRuns(sender), surveyor);
        }
    }
}
