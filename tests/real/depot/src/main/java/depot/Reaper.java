package depot;

import java.util.TimerTask;

/** Takes its timer's thread with it when it throws. */
final class Reaper extends TimerTask {
    @Override
    public void run() {
        Faults.throwOn("die");
    }
}
