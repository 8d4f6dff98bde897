import java.lang.management.ManagementFactory;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Runs this many tasks on one thread, each 20 times, and prints that thread's processor time for a run in ns. */
public final class Jobs {
    private static final int RUNS = 20;

    private Jobs() {}

    public static void main(String[] arguments) throws Exception {
        int tasks = Integer.parseInt(arguments[0]);
        ScheduledExecutorService executor = Executors.newSingleThreadScheduledExecutor();
        CountDownLatch runs = new CountDownLatch(tasks * RUNS);
        for (int task = 0; task < tasks; task++) {
            executor.scheduleAtFixedRate(runs::countDown, 3000, 500, TimeUnit.MILLISECONDS);
        }
        runs.await();
        if (tasks > 0) {
            System.out.println(executor.submit(Jobs::threadTime).get() / (tasks * RUNS));
        }
        executor.shutdownNow();
    }

    private static long threadTime() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }
}
