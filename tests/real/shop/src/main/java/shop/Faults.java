package shop;

import java.nio.file.Files;
import java.nio.file.Path;

final class Faults {
    private Faults() {}

    static boolean has(String fault) {
        return Files.exists(Path.of(fault));
    }

    static void failIfAsked() {
        if (has("fail")) {
            throw new IllegalStateException("the \"ledger\" is closed: 账本");
        }
    }
}
