package tickwatch.reporting;

import java.util.Collection;
import java.util.Map;
import java.util.stream.Collectors;

/** Writes JSON, since applications bring different libraries, or none. */
final class Json {
    private Json() {}

    /** Takes text, a number, a boolean, or a map or list of those. */
    static String of(Object value) {
        if (value instanceof Map) {
            return ((Map<?, ?>) value)
                    .entrySet().stream()
                            .map(field -> of(field.getKey()) + ":" + of(field.getValue()))
                            .collect(Collectors.joining(",", "{", "}"));
        }
        if (value instanceof Collection) {
            return ((Collection<?>) value).stream().map(Json::of).collect(Collectors.joining(",", "[", "]"));
        }
        if (value instanceof Number || value instanceof Boolean) {
            return value.toString();
        }
        StringBuilder text = new StringBuilder("\"");
        for (char letter : value.toString().toCharArray()) {
            if (letter < ' ' || letter == '"' || letter == '\\') {
                text.append("\\u00")
                        .append(Character.forDigit(letter >> 4, 16))
                        .append(Character.forDigit(letter & 15, 16));
            } else {
                text.append(letter);
            }
        }
        return text.append('"').toString();
    }
}
