package tickwatch.agent;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import tickwatch.reporting.QuartzJobs;
import tickwatch.reporting.QuartzRuns;
import tickwatch.reporting.Reflect;
import tickwatch.reporting.Reporter;
import tickwatch.reporting.Run;

/** Follows Quartz, and ElasticJob, which makes a Quartz scheduler for each of its jobs. */
final class QuartzSchedulers {
    private static final String QUARTZ = "org.quartz.core.QuartzScheduler";

    private final QuartzJobs jobs = new QuartzJobs();
    private final Reporter reporter;
    private final Lifecycle lifecycle;

    QuartzSchedulers(Reporter reporter, Lifecycle lifecycle) {
        this.reporter = reporter;
        this.lifecycle = lifecycle;
        reporter.watch(jobs);
    }

    List<Hook> hooks() {
        QuartzRuns runs = new QuartzRuns(reporter);
        return Arrays.asList(
                Hook.before(QUARTZ, "start", (self, arguments) -> add(facade(self), 0)),
                Hook.before(QUARTZ, "startDelayed", (self, arguments) -> add(facade(self), (Integer) arguments[0])),
                Hook.before(
                        "org.springframework.scheduling.quartz.SchedulerFactoryBean",
                        "startScheduler",
                        (self, arguments) -> add(arguments[0], (Integer) arguments[1])),
                Hook.before(QUARTZ, "notifySchedulerThread", (self, arguments) -> jobs.changed()),
                // A listener that throws here keeps the job from running.
                Hook.around(QUARTZ, "notifyJobListenersToBeExecuted", (self, arguments) -> (none, thrown) -> {
                    runs.began(arguments[0]);
                    if (thrown != null) {
                        runs.ended(thrown);
                    }
                }),
                Hook.before(QUARTZ, "notifyJobListenersWasVetoed", (self, arguments) -> runs.vetoed(arguments[0])),
                Hook.before(
                        QUARTZ,
                        "notifyJobListenersWasExecuted",
                        (self, arguments) -> runs.ended((Throwable) arguments[1])),
                Hook.around("org.apache.shardingsphere.elasticjob.*JobExecutor", "process", this::shard)
                        .taking("/ShardingContext;)"),
                Hook.around("com.dangdang.ddframe.job.*JobExecutor", "process", this::shard)
                        .taking("/ShardingContext;)"));
    }

    private static Object facade(Object core) throws Exception {
        return Reflect.classBeside(core, "org.quartz.impl.StdScheduler")
                .getConstructor(core.getClass())
                .newInstance(core);
    }

    private void add(Object scheduler, int delaySeconds) throws Exception {
        jobs.add(scheduler, TimeUnit.SECONDS.toMillis(delaySeconds));
        lifecycle.noteTask();
    }

    private Hook.Exit shard(Object executor, Object[] arguments) throws Exception {
        Object context = arguments[arguments.length - 1];
        Run run = new Run(reporter, (String) Reflect.call(context, "getJobName"));
        run.shard((Integer) Reflect.call(context, "getShardingItem"), (Integer)
                Reflect.call(context, "getShardingTotalCount"));
        return Hook.during(run.start());
    }
}
