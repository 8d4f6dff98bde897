package tickwatch.reporting;

import java.util.LinkedHashMap;
import java.util.Map;

/** One of tickwatch's events. */
final class Event {
    final Map<String, Object> fields = new LinkedHashMap<>();

    Event(String kind) {
        with("event", kind).with("at", System.currentTimeMillis());
    }

    /** A null is left out. */
    Event with(String name, Object value) {
        if (value != null) {
            fields.put(name, value);
        }
        return this;
    }
}
