package tickwatch.spring;

import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;

/** Reports the application's scheduled jobs once {@code tickwatch.url} is set. */
@AutoConfiguration
@Conditional(WhereItCanRun.class)
@EnableConfigurationProperties(TickwatchProperties.class)
public class TickwatchAutoConfiguration {
    @Bean
    Instance tickwatchInstance(TickwatchProperties properties, ApplicationContext context) {
        return new Instance(properties, context).start();
    }

    @Bean
    ScheduledMethods tickwatchScheduledMethods(ListableBeanFactory beans, Instance instance) {
        return new ScheduledMethods(beans, instance.reporter);
    }

    @Bean
    @ConditionalOnClass(name = LockWatcher.PROVIDER)
    static LockWatcher tickwatchLockWatcher() {
        return new LockWatcher();
    }

    @Configuration(proxyBeanMethods = false)
    @Conditional(WhereItCanRun.class)
    @ConditionalOnClass(name = "org.quartz.Scheduler")
    static class WithQuartz {
        @Bean
        QuartzSchedulers tickwatchQuartzSchedulers(ListableBeanFactory beans, Instance instance) {
            return new QuartzSchedulers(beans, instance.reporter);
        }
    }
}
