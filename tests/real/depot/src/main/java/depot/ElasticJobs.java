package depot;

import java.io.File;
import java.util.Collections;
import org.apache.curator.test.InstanceSpec;
import org.apache.curator.test.TestingServer;
import org.apache.shardingsphere.elasticjob.api.JobConfiguration;
import org.apache.shardingsphere.elasticjob.api.ShardingContext;
import org.apache.shardingsphere.elasticjob.lite.api.bootstrap.impl.ScheduleJobBootstrap;
import org.apache.shardingsphere.elasticjob.reg.zookeeper.ZookeeperConfiguration;
import org.apache.shardingsphere.elasticjob.reg.zookeeper.ZookeeperRegistryCenter;
import org.apache.shardingsphere.elasticjob.simple.job.SimpleJob;
import org.springframework.boot.ApplicationArguments;
import org.springframework.boot.ApplicationRunner;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Component;

/** Two sharded jobs, with a ZooKeeper of their own on loopback. */
@Component
@Profile("elastic")
public class ElasticJobs implements ApplicationRunner {
    @Override
    public void run(ApplicationArguments arguments) throws Exception {
        InstanceSpec loopback = new InstanceSpec(
                new File("zookeeper"),
                -1,
                -1,
                -1,
                false,
                -1,
                -1,
                -1,
                Collections.singletonMap("clientPortAddress", "127.0.0.1"),
                "127.0.0.1");
        String address = new TestingServer(loopback, true).getConnectString();
        ZookeeperConfiguration configuration = new ZookeeperConfiguration(address, "depot");
        configuration.setMaxRetries(20);
        ZookeeperRegistryCenter registry = new ZookeeperRegistryCenter(configuration);
        registry.init();
        for (String name : new String[] {"restock", "label"}) {
            JobConfiguration job =
                    JobConfiguration.newBuilder(name, 3).cron("0/3 * * * * ?").build();
            new ScheduleJobBootstrap(registry, new Sharded(), job).schedule();
        }
    }

    static class Sharded implements SimpleJob {
        @Override
        public void execute(ShardingContext shard) {
            Faults.throwOn("fail-" + shard.getJobName() + "-" + shard.getShardingItem());
        }
    }
}
