package depot;

import java.util.TimerTask;

/** Never throws, but shares a timer with a task that does. */
final class Bystander extends TimerTask {
    @Override
    public void run() {}
}
