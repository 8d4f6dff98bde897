package tickwatch.spring;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.util.ClassUtils;
import tickwatch.reporting.Guard;
import tickwatch.reporting.Settings;

/** Has the starter stand aside where it is not wanted, or would stop the application from starting. */
final class WhereItCanRun implements Condition {
    private static final Log LOG = LogFactory.getLog("tickwatch");
    /** It came with Spring 6.1, in Boot 3.2. */
    private static final String NEEDED = "org.springframework.scheduling.support.ScheduledTaskObservationContext";

    @Override
    public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
        String url = context.getEnvironment().getProperty("tickwatch.url");
        // `${TICKWATCH_URL:}` is how a profile turns it off. The agent reports all that the starter would.
        if (Settings.isBlank(url) || url.equalsIgnoreCase("false") || Boolean.getBoolean("tickwatch.agent.active")) {
            return false;
        }
        Guard.logTo(LOG::warn, LOG::info);
        boolean canRun = ClassUtils.isPresent(NEEDED, context.getClassLoader());
        if (!canRun) {
            Guard.warnOnce(
                    "The tickwatch starter needs Spring Boot 3.2 or later, so no job is watched: use tickwatch's agent.");
        }
        return canRun;
    }
}
