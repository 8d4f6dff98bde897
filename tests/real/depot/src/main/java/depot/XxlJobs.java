package depot;

import com.xxl.job.core.biz.impl.ExecutorBizImpl;
import com.xxl.job.core.biz.model.TriggerParam;
import com.xxl.job.core.context.XxlJobHelper;
import com.xxl.job.core.executor.XxlJobExecutor;
import com.xxl.job.core.handler.annotation.XxlJob;
import com.xxl.job.core.log.XxlJobFileAppender;
import java.lang.reflect.Method;
import org.springframework.boot.ApplicationArguments;
import org.springframework.boot.ApplicationRunner;
import org.springframework.context.annotation.Profile;
import org.springframework.stereotype.Component;

/** An XXL-JOB executor that is triggered from within, since its own server would listen on every address. */
@Component
@Profile("xxl")
public class XxlJobs extends XxlJobExecutor implements ApplicationRunner {
    private static final String[] HANDLERS = {"ship", "weigh", "pack"};

    @XxlJob("ship")
    public void ship() {
        Faults.throwOn("fail");
    }

    @XxlJob("weigh")
    public void weigh() {
        if (Faults.has("fail")) {
            XxlJobHelper.handleFail("the scales are off");
        }
    }

    @XxlJob("pack")
    public void pack() {}

    @Override
    public void run(ApplicationArguments arguments) throws NoSuchMethodException {
        setAppname("depot-executor");
        XxlJobFileAppender.initLogPath("xxl-job");
        for (String handler : HANDLERS) {
            Method method = XxlJobs.class.getMethod(handler);
            registJobHandler(method.getAnnotation(XxlJob.class), this, method);
        }
        Faults.inThread("admin", () -> {
            for (int log = 0; ; log++) {
                trigger(log % HANDLERS.length, 1000 + log);
                Thread.sleep(300);
            }
        });
    }

    private static void trigger(int job, long log) {
        TriggerParam trigger = new TriggerParam();
        trigger.setJobId(job + 1);
        trigger.setExecutorHandler(HANDLERS[job]);
        trigger.setExecutorBlockStrategy("SERIAL_EXECUTION");
        trigger.setGlueType("BEAN");
        trigger.setLogId(log);
        trigger.setLogDateTime(System.currentTimeMillis());
        trigger.setBroadcastTotal(1);
        new ExecutorBizImpl().run(trigger);
    }
}
