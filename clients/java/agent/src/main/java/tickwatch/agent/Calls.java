package tickwatch.agent;

import java.util.ArrayList;
import java.util.List;
import java.util.TimerTask;
import tickwatch.reporting.Guard;

/** What the transformed classes call. Nothing is ever thrown back at them. */
public final class Calls {
    private static final ThreadLocal<List<Hook.Exit>> EXITS = ThreadLocal.withInitial(ArrayList::new);
    private static volatile Hook[] hooks;

    private Calls() {}

    static void use(Hook[] all) {
        hooks = all;
    }

    public static Object[] before(int hook, Object self, Object[] arguments) {
        advise(hook, self, arguments);
        return arguments;
    }

    public static Object[] enter(int hook, Object self, Object[] arguments) {
        Hook.Exit exit = advise(hook, self, arguments);
        EXITS.get().add(exit);
        return arguments;
    }

    public static void returned(Object result, int hook) {
        exit(hook, result, null);
    }

    public static void threw(Throwable thrown, int hook) {
        exit(hook, null, thrown);
    }

    public static void runTimerTask(TimerTask task, int hook) {
        enter(hook, task, null);
        try {
            task.run();
        } catch (Throwable thrown) {
            threw(thrown, hook);
            throw thrown;
        }
        returned(null, hook);
    }

    private static Hook.Exit advise(int hook, Object self, Object[] arguments) {
        try {
            return hooks[hook].advice.enter(self, arguments);
        } catch (Throwable fault) {
            Guard.report(hooks[hook].task(), fault);
            return null;
        }
    }

    private static void exit(int hook, Object result, Throwable thrown) {
        try {
            List<Hook.Exit> exits = EXITS.get();
            Hook.Exit exit = exits.remove(exits.size() - 1);
            if (exit != null) {
                exit.exit(result, thrown);
            }
        } catch (Throwable fault) {
            Guard.report(hooks[hook].task(), fault);
        }
    }
}
