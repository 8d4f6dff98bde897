package depot;

import java.io.File;

/** What a test asks for, by files in the working folder. */
final class Faults {
    private Faults() {}

    interface Action {
        void run() throws Exception;
    }

    static boolean has(String fault) {
        return new File(fault).exists();
    }

    static void throwOn(String fault) {
        if (has(fault)) {
            throw new IllegalStateException("the \"gate\" is shut: 仓库");
        }
    }

    static void waitWhile(String fault) throws InterruptedException {
        while (has(fault)) {
            Thread.sleep(50);
        }
    }

    /** Acts once, on a thread that has the fault's name and belongs to no scheduler. */
    static void on(String fault, Action action) {
        inThread(fault, () -> {
            while (!has(fault)) {
                Thread.sleep(50);
            }
            action.run();
        });
    }

    static void inThread(String name, Action action) {
        Thread thread = new Thread(() -> {
            try {
                action.run();
            } catch (Exception fault) {
                throw new IllegalStateException(fault);
            }
        });
        thread.setName(name);
        thread.setDaemon(true);
        thread.start();
    }
}
