package depot;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.SQLException;
import java.util.Properties;
import org.h2.tools.Server;
import org.quartz.CronScheduleBuilder;
import org.quartz.DisallowConcurrentExecution;
import org.quartz.Job;
import org.quartz.JobBuilder;
import org.quartz.JobDetail;
import org.quartz.JobExecutionContext;
import org.quartz.JobKey;
import org.quartz.Scheduler;
import org.quartz.SchedulerException;
import org.quartz.TriggerBuilder;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Profile;
import org.springframework.core.io.ClassPathResource;
import org.springframework.jdbc.datasource.init.ResourceDatabasePopulator;
import org.springframework.scheduling.quartz.SchedulerFactoryBean;

/** Quartz in memory, or clustered on the database at the port `database`, which the first replica serves. */
@Configuration
@Profile("quartz")
public class QuartzJobs {
    @Value("${database:}")
    private String port;

    @Value("${first:true}")
    private boolean isFirst;

    @Bean
    SchedulerFactoryBean quartz() throws SQLException {
        SchedulerFactoryBean factory = new SchedulerFactoryBean();
        if (!port.isEmpty()) {
            Properties properties = new Properties();
            properties.put("org.quartz.scheduler.instanceId", isFirst ? "first" : "second");
            properties.put("org.quartz.scheduler.idleWaitTime", "1000");
            properties.put("org.quartz.jobStore.isClustered", "true");
            // Or the second replica may take a trigger that the first has just fired.
            properties.put("org.quartz.jobStore.acquireTriggersWithinLock", "true");
            factory.setQuartzProperties(properties);
            factory.setDataSource(database());
        }
        return factory;
    }

    private HikariDataSource database() throws SQLException {
        HikariDataSource database = new HikariDataSource();
        database.setJdbcUrl("jdbc:h2:tcp://127.0.0.1:" + port + "/mem:quartz;LOCK_TIMEOUT=60000");
        if (isFirst) {
            Server.createTcpServer("-tcpPort", port, "-ifNotExists").start();
            new ResourceDatabasePopulator(new ClassPathResource("org/quartz/impl/jdbcjobstore/tables_h2.sql"))
                    .execute(database);
        }
        return database;
    }

    @Bean
    InitializingBean quartzJobsAreAdded(Scheduler quartz) {
        return () -> {
            if (isFirst) {
                add(
                        quartz,
                        JobBuilder.newJob(Remind.class)
                                .withIdentity("remind", "billing")
                                .build());
                add(
                        quartz,
                        JobBuilder.newJob(Fragile.class).withIdentity("fragile").build());
                add(quartz, row(1, "stock.recount"));
                add(quartz, row(2, "stock.reorder('bolts')"));
                add(quartz, row(3, "stock.audit"));
            }
            Faults.on("pause", () -> quartz.pauseJob(key(2)));
            Faults.on("resume", () -> quartz.resumeJob(key(2)));
            Faults.on("delete", () -> quartz.deleteJob(key(3)));
        };
    }

    private static JobKey key(long id) {
        return JobKey.jobKey("TASK_CLASS_NAME" + id);
    }

    private static JobDetail row(long id, String target) {
        JobDetail job = JobBuilder.newJob(RowJob.class).withIdentity(key(id)).build();
        job.getJobDataMap().put("TASK_PROPERTIES", new Row(id, target));
        return job;
    }

    private static void add(Scheduler quartz, JobDetail job) throws SchedulerException {
        CronScheduleBuilder cron = CronScheduleBuilder.cronSchedule("0/2 * * * * ?");
        quartz.scheduleJob(job, TriggerBuilder.newTrigger().withSchedule(cron).build());
    }

    @DisallowConcurrentExecution
    public static class Remind implements Job {
        @Override
        public void execute(JobExecutionContext context) {
            Faults.throwOn("fail");
        }
    }

    /** Quartz puts the triggers of a job that it cannot construct in ERROR. */
    @DisallowConcurrentExecution
    public static class Fragile implements Job {
        private final int parts = assemble();

        private static int assemble() {
            Faults.throwOn("die");
            return 3;
        }

        @Override
        public void execute(JobExecutionContext context) {
            context.setResult(parts);
        }
    }

    /** The one class of all the jobs in a table, as in RuoYi. */
    @DisallowConcurrentExecution
    public static class RowJob extends AbstractQuartzJob {
        @Override
        protected void doExecute(Row row) {
            if (row.getJobId() == 1) {
                Faults.throwOn("fail");
            }
        }
    }
}
