package tickwatch.agent;

import java.lang.annotation.Annotation;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.regex.Pattern;
import tickwatch.reporting.Reflect;

/** Names a task for the application's code that it runs, in a way that holds from build to build. */
final class Names {
    private static final Pattern PLAIN_TEXT = Pattern.compile("[\\p{L}\\p{N}_.: -]{1,60}");
    private static final Pattern DELEGATE_FIELD = Pattern.compile("task|delegate|runnable|command|target|arg\\$\\d+");
    private static final int DEEPEST_WRAPPING = 6;

    private final OwnCode ownCode;
    private final Lambdas lambdas;

    /** What a task is called, and what that says of it. */
    static final class Name {
        final String text;
        /** All the schedules of one {@code @Scheduled} method are one job. */
        boolean isMethod;

        boolean isAsync;
        /** It returns before its work is done, and nothing tells when that is. */
        boolean hasNoEnd;

        Name(String text) {
            this.text = text;
        }
    }

    Names(OwnCode ownCode) {
        this.ownCode = ownCode;
        lambdas = new Lambdas(ownCode);
    }

    /** Null for a library's housekeeping. */
    Name of(Object task) throws Exception {
        return task == null ? null : of(task, DEEPEST_WRAPPING);
    }

    private Name of(Object task, int depth) throws Exception {
        Class<?> type = task.getClass();
        if (type.getClassLoader() == null) {
            return null;
        }
        if (isA(type, "org.springframework.scheduling.support.ScheduledMethodRunnable")) {
            return ofMethod(Reflect.call(task, "getTarget"), (Method) Reflect.call(task, "getMethod"));
        }
        if (type.getName().endsWith("ReactiveSupport$SubscribingRunnable")) {
            Name name = new Name(task.toString().replaceAll("@\\p{XDigit}+$", ""));
            name.hasNoEnd = true;
            return name;
        }
        boolean isOwn = ownCode.isOwn(type);
        Object inner = depth > 0 ? delegate(task, isOwn) : null;
        Name innerName = inner == null ? null : of(inner, depth - 1);
        if (innerName != null || !isOwn) {
            return innerName;
        }
        if (type.isSynthetic() || type.isAnonymousClass()) {
            return new Name(lambdas.nameOf(type));
        }
        String text = String.valueOf(task.toString());
        boolean isPlain = PLAIN_TEXT.matcher(text).matches()
                && !text.equals(type.getSimpleName())
                && !text.equals(type.getName());
        return new Name(withoutProxy(type) + (isPlain ? "." + text.trim().replace(' ', '-') : ""));
    }

    /** Beans that inherit one method are each a job. */
    private static Name ofMethod(Object bean, Method method) throws Exception {
        Class<?> type = bean.getClass();
        if (Proxy.isProxyClass(type)) {
            type = Reflect.has(bean, "getTargetClass")
                    ? (Class<?>) Reflect.call(bean, "getTargetClass")
                    : method.getDeclaringClass();
        }
        if (type.getName().startsWith("org.springframework.")) {
            return null;
        }
        Name name = new Name(withoutProxy(type) + "." + method.getName());
        name.isMethod = true;
        name.isAsync = hasAsync(method.getAnnotations())
                || hasAsync(method.getDeclaringClass().getAnnotations());
        return name;
    }

    private static boolean hasAsync(Annotation[] annotations) {
        return Arrays.stream(annotations)
                .anyMatch(each ->
                        each.annotationType().getName().equals("org.springframework.scheduling.annotation.Async"));
    }

    /** The task that a wrapper holds. In the application's own class, a Runnable may be a mere callback. */
    private static Object delegate(Object wrapper, boolean isOwn) throws IllegalAccessException {
        for (Class<?> type = wrapper.getClass(); type.getClassLoader() != null; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                boolean isTask = field.getType() == Runnable.class && !Modifier.isStatic(field.getModifiers());
                if (isTask && (!isOwn || DELEGATE_FIELD.matcher(field.getName()).matches()) && canRead(field)) {
                    return field.get(wrapper);
                }
            }
        }
        return null;
    }

    private static boolean canRead(Field field) {
        try {
            field.setAccessible(true);
            return true;
        } catch (RuntimeException closedModule) {
            return false;
        }
    }

    private static boolean isA(Class<?> type, String name) {
        return type != null && (type.getName().equals(name) || isA(type.getSuperclass(), name));
    }

    private static String withoutProxy(Class<?> type) {
        return type.getName().replaceAll("\\$\\$.*", "");
    }

    /** Without the numbers of lambdas and anonymous classes, which change with each build. */
    static String declaringClass(Class<?> type) {
        return type.getName().replaceAll("\\$(\\$|\\d).*", "");
    }
}
