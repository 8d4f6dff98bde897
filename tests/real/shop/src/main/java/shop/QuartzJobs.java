package shop;

import java.util.TimeZone;
import org.quartz.CronScheduleBuilder;
import org.quartz.Job;
import org.quartz.JobBuilder;
import org.quartz.JobDetail;
import org.quartz.JobExecutionContext;
import org.quartz.SimpleScheduleBuilder;
import org.quartz.Trigger;
import org.quartz.TriggerBuilder;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

@Configuration
public class QuartzJobs {
    public static class Work implements Job {
        @Override
        public void execute(JobExecutionContext context) {
            Faults.failIfAsked();
        }
    }

    @Bean
    JobDetail sweep() {
        return JobBuilder.newJob(Work.class)
                .withIdentity("sweep")
                .storeDurably()
                .build();
    }

    @Bean
    Trigger sweepTrigger() {
        var schedule = SimpleScheduleBuilder.repeatSecondlyForever(2);
        return TriggerBuilder.newTrigger()
                .forJob("sweep")
                .withSchedule(schedule)
                .build();
    }

    @Bean
    JobDetail remind() {
        return JobBuilder.newJob(Work.class)
                .withIdentity("remind", "billing")
                .storeDurably()
                .build();
    }

    @Bean
    Trigger remindTrigger() {
        var schedule = CronScheduleBuilder.cronSchedule("0/2 * * * * ?").inTimeZone(TimeZone.getTimeZone("GMT+8"));
        return TriggerBuilder.newTrigger()
                .forJob("remind", "billing")
                .withSchedule(schedule)
                .build();
    }
}
