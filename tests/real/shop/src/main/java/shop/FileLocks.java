package shop;

import java.io.File;
import java.util.Optional;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.LockProvider;
import net.javacrumbs.shedlock.core.SimpleLock;
import org.springframework.stereotype.Component;

/** Gives each fire time's lock to the first replica that asks, with a shared folder in place of a database. */
@Component
public class FileLocks implements LockProvider {
    @Override
    public Optional<SimpleLock> lock(LockConfiguration lock) {
        long fire = (System.currentTimeMillis() - 900) / 2000;
        boolean isFirst = new File(System.getProperty("locks", "."), lock.getName() + fire).mkdir();
        return isFirst ? Optional.of(Thread::yield) : Optional.empty();
    }
}
