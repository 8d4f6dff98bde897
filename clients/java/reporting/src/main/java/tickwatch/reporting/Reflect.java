package tickwatch.reporting;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Reaches the application's libraries by name, so that one jar serves all their versions and class loaders. */
public final class Reflect {
    private static final ClassValue<Map<String, Optional<Method>>> METHODS =
            new ClassValue<Map<String, Optional<Method>>>() {
                @Override
                protected Map<String, Optional<Method>> computeValue(Class<?> type) {
                    return new ConcurrentHashMap<>();
                }
            };

    private Reflect() {}

    /** Whether it has a public method of that name with no parameters. */
    public static boolean has(Object target, String name) {
        return target != null && method(target, name).isPresent();
    }

    /** Calls the first public method that takes these arguments. */
    public static Object call(Object target, String name, Object... arguments) throws Exception {
        Method method = method(target, name, arguments)
                .orElseThrow(() -> new NoSuchMethodException(target.getClass().getName() + "." + name));
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException thrown) {
            throw thrown.getCause() instanceof Exception ? (Exception) thrown.getCause() : thrown;
        }
    }

    private static Optional<Method> method(Object target, String name, Object... arguments) {
        String key = arguments.length == 0 ? name : name + "/" + arguments.length;
        return METHODS.get(target.getClass()).computeIfAbsent(key, unused -> {
            Optional<Method> found = Arrays.stream(target.getClass().getMethods())
                    .filter(method -> method.getName().equals(name) && takes(method, arguments))
                    .findFirst();
            found.ifPresent(method -> method.setAccessible(true));
            return found;
        });
    }

    private static boolean takes(Method method, Object[] arguments) {
        Class<?>[] types = method.getParameterTypes();
        boolean fits = types.length == arguments.length;
        for (int index = 0; fits && index < types.length; index++) {
            fits = types[index].isPrimitive() || types[index].isInstance(arguments[index]);
        }
        return fits;
    }

    /** Null if the target is, or if it has no such field. */
    public static Object field(Object target, String name) throws IllegalAccessException {
        for (Class<?> type = target == null ? null : target.getClass(); type != null; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (field.getName().equals(name)) {
                    field.setAccessible(true);
                    return field.get(target);
                }
            }
        }
        return null;
    }

    /** A class of the library that the object is from. */
    public static Class<?> classBeside(Object object, String name) throws ClassNotFoundException {
        return Class.forName(name, true, object.getClass().getClassLoader());
    }
}
