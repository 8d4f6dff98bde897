package tickwatch.agent;

import java.lang.reflect.InvocationTargetException;
import java.util.Arrays;
import java.util.List;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.SimpleFormatter;
import tickwatch.reporting.Reflect;
import tickwatch.reporting.Run;

/** What a run shows of how it went, short of throwing: a logged error, a lock it did not get, or its own word. */
final class Outcomes {
    private static final String API = "tickwatch.Tickwatch";
    private static final String LOG4J = "org.apache.logging.log4j.spi.AbstractLogger";

    private interface Sign {
        void take(Run run, Object[] arguments) throws Exception;
    }

    private Outcomes() {}

    static List<Hook> hooks() {
        return Arrays.asList(
                inRun("ch.qos.logback.classic.Logger", "callAppenders", (run, arguments) -> logback(run, arguments[0])),
                inRun(LOG4J, "tryLogMessage", Outcomes::log4j),
                inRun(LOG4J, "logMessage", Outcomes::log4j).taking("(Lorg/apache/logging/log4j/Level;"),
                inRun("java.util.logging.Logger", "log", (run, arguments) -> jdkLogging(run, arguments[0]))
                        .taking("(Ljava/util/logging/LogRecord;)"),
                // RuoYi's base job catches every exception and hands it here. Its forks rename the package.
                inRun("*.AbstractQuartzJob", "after", (run, arguments) -> {
                            if (arguments[1] != null) {
                                run.fail(cause((Throwable) arguments[1]));
                            }
                        })
                        .taking("(Lorg/quartz/JobExecutionContext;Ljava/lang/Exception;)"),
                Hook.around(
                                "net.javacrumbs.shedlock.core.DefaultLockingTaskExecutor",
                                "executeWithLock",
                                (self, arguments) -> {
                                    Run run = Run.current();
                                    return run == null
                                            ? null
                                            : (result, thrown) -> run.askedForLock(
                                                    result == null || (Boolean) Reflect.call(result, "wasExecuted"));
                                })
                        .taking("$TaskResult;"),
                inRun(API, "locked", (run, arguments) -> run.state("locked")),
                inRun(API, "skipped", (run, arguments) -> run.state("skipped")),
                inRun(API, "count", (run, arguments) -> run.count((String) arguments[0], (Double) arguments[1])));
    }

    private static Hook inRun(String type, String method, Sign sign) {
        return Hook.before(type, method, (self, arguments) -> {
            Run run = Run.current();
            if (run != null) {
                sign.take(run, arguments);
            }
        });
    }

    private static void logback(Run run, Object event) throws Exception {
        if (run.wantsErrors() && Reflect.call(event, "getLevel").toString().equals("ERROR")) {
            Object proxy = Reflect.call(event, "getThrowableProxy");
            Object error = Reflect.has(proxy, "getThrowable") ? Reflect.call(proxy, "getThrowable") : null;
            run.logged(String.valueOf(Reflect.call(event, "getFormattedMessage")), cause((Throwable) error));
        }
    }

    /** Its versions put the level in different places, and all end with the message and the exception. */
    private static void log4j(Run run, Object[] arguments) throws Exception {
        boolean isError = Arrays.stream(arguments)
                .anyMatch(each -> each != null
                        && each.getClass().getName().endsWith(".Level")
                        && each.toString().matches("ERROR|FATAL"));
        if (isError && run.wantsErrors()) {
            Object message = Reflect.call(arguments[arguments.length - 2], "getFormattedMessage");
            run.logged(String.valueOf(message), cause((Throwable) arguments[arguments.length - 1]));
        }
    }

    private static void jdkLogging(Run run, Object entry) {
        LogRecord record = (LogRecord) entry;
        if (record.getLevel().intValue() >= Level.SEVERE.intValue() && run.wantsErrors()) {
            run.logged(String.valueOf(new SimpleFormatter().formatMessage(record)), cause(record.getThrown()));
        }
    }

    private static Throwable cause(Throwable error) {
        return error instanceof InvocationTargetException && error.getCause() != null ? error.getCause() : error;
    }
}
