package tickwatch.agent;

import tickwatch.reporting.Run;

/** A method of someone else's, and what to do when it is called. */
final class Hook {
    /** A class's internal name, in which one {@code *} stands for any text. */
    final String type;

    final String method;
    final Place place;
    final Advice advice;
    /** Text that the method's descriptor must hold. */
    String parameters = "";
    /** A field that stands in for {@code this}, where reflection cannot reach it, and its descriptor. */
    String field;

    String fieldType;
    boolean mayReplaceFirstArgument;

    enum Place {
        BEFORE,
        AROUND,
        CONSTRUCTED,
        /** Around each call of {@code TimerTask.run} that the method makes. */
        TIMER_TASK_CALLS
    }

    /** {@code self} is null in a static method. The result, which may be null, is called as the method ends. */
    interface Advice {
        Exit enter(Object self, Object[] arguments) throws Exception;
    }

    /** A primitive result is given as null. */
    interface Exit {
        void exit(Object result, Throwable thrown) throws Exception;
    }

    interface Notice {
        void take(Object self, Object[] arguments) throws Exception;
    }

    Hook(String type, String method, Place place, Advice advice) {
        this.type = type.replace('.', '/');
        this.method = method;
        this.place = place;
        this.advice = advice;
    }

    static Hook around(String type, String method, Advice advice) {
        return new Hook(type, method, Place.AROUND, advice);
    }

    static Hook before(String type, String method, Notice notice) {
        return new Hook(type, method, Place.BEFORE, withoutExit(notice));
    }

    static Hook constructed(String type, Notice notice) {
        return new Hook(type, "<init>", Place.CONSTRUCTED, withoutExit(notice));
    }

    private static Advice withoutExit(Notice notice) {
        return (self, arguments) -> {
            notice.take(self, arguments);
            return null;
        };
    }

    /** Makes the run this thread's for the length of a call, and ends its part with it. */
    static Exit during(Run run) {
        Runnable leave = run.enter();
        return (result, thrown) -> {
            leave.run();
            run.endPart(thrown);
        };
    }

    Hook taking(String descriptorPart) {
        parameters = descriptorPart;
        return this;
    }

    Hook seeingField(String name, String descriptor) {
        field = name;
        fieldType = descriptor;
        return this;
    }

    Hook replacingFirstArgument() {
        mayReplaceFirstArgument = true;
        return this;
    }

    boolean isFor(String className) {
        int star = type.indexOf('*');
        if (star < 0) {
            return type.equals(className);
        }
        int tail = type.length() - star - 1;
        return className.regionMatches(0, type, 0, star)
                && className.regionMatches(className.length() - tail, type, star + 1, tail);
    }

    String task() {
        return "follow " + type.replace('/', '.') + "." + method;
    }
}
