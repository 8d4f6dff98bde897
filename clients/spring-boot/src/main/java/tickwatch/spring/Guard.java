package tickwatch.spring;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** Keeps the starter's own faults from the application. */
final class Guard {
    static final Log LOG = LogFactory.getLog("tickwatch");

    interface Step {
        void take() throws Exception;
    }

    private Guard() {}

    static void attempt(String what, Step step) {
        try {
            step.take();
        } catch (Exception | LinkageError fault) {
            LOG.warn("Could not " + what + " for tickwatch. The jobs are not affected.", fault);
        }
    }
}
