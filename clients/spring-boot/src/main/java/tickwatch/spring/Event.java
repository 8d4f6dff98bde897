package tickwatch.spring;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Collectors;

/** One of tickwatch's events. It writes its own JSON, since Boot 3 and 4 bring different libraries, or none. */
final class Event {
    private final Map<String, Object> fields = new LinkedHashMap<>();

    Event(String kind) {
        with("event", kind).with("at", System.currentTimeMillis());
    }

    /** Takes text, a whole number or a map of those. A null is left out. */
    Event with(String name, Object value) {
        if (value != null) {
            fields.put(name, value);
        }
        return this;
    }

    String toJson() {
        return json(fields);
    }

    private static String json(Object value) {
        if (value instanceof Map<?, ?> map) {
            return map.entrySet().stream()
                    .map(field -> json(field.getKey()) + ":" + json(field.getValue()))
                    .collect(Collectors.joining(",", "{", "}"));
        }
        if (value instanceof Number) {
            return value.toString();
        }
        StringBuilder text = new StringBuilder("\"");
        for (char letter : value.toString().toCharArray()) {
            boolean isSpecial = letter < ' ' || letter == '"' || letter == '\\';
            text.append(isSpecial ? String.format("\\u%04x", (int) letter) : letter);
        }
        return text.append('"').toString();
    }
}
