package tickwatch.agent;

import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import tickwatch.reporting.Guard;

/** Names a lambda or an anonymous class for the method that it calls, by reading its class file. */
final class Lambdas {
    private final OwnCode ownCode;
    /** Each lambda in the source has a class of its own. The first name that is found for it stays. */
    private final Map<Class<?>, String> known = Collections.synchronizedMap(new WeakHashMap<>());

    /** What one class file shows. */
    private static final class Outline {
        /** By method, the calls that it makes. */
        final Map<String, List<Handle>> calls = new HashMap<>();
        /** By method, the Runnable lambdas that it makes. */
        final Map<String, List<Handle>> made = new HashMap<>();
        /** By method and line, the lambda that is made there and handed straight to a call. */
        final Map<String, Handle> passed = new HashMap<>();
    }

    Lambdas(OwnCode ownCode) {
        this.ownCode = ownCode;
    }

    /** For a lambda, the code that made it should still be on the stack. */
    String nameOf(Class<?> type) {
        if (!known.containsKey(type)) {
            Guard.attempt("name a lambda", () -> known.put(type, Names.declaringClass(type) + methodOf(type)));
            known.putIfAbsent(type, Names.declaringClass(type));
        }
        return known.get(type);
    }

    private String methodOf(Class<?> type) throws IOException {
        if (type.isAnonymousClass()) {
            Method enclosing = type.getEnclosingMethod();
            return firstOwnCall(
                    outline(type, type.getName()), "run", type, enclosing == null ? "" : enclosing.getName());
        }
        String host = type.getName().replaceAll("\\$\\$Lambda.*", "");
        Outline outline = outline(type, host);
        for (StackTraceElement frame : new Throwable().getStackTrace()) {
            List<Handle> made = outline.made.get(frame.getMethodName());
            if (!frame.getClassName().equals(host) || made == null) {
                continue;
            }
            Handle body = made.size() == 1
                    ? made.get(0)
                    : outline.passed.get(frame.getMethodName() + ":" + frame.getLineNumber());
            if (body == null) {
                return suffix(frame.getMethodName());
            }
            boolean isReference = !body.getName().contains("lambda");
            return isReference
                    ? suffix(body.getName())
                    : firstOwnCall(outline, body.getName(), type, frame.getMethodName());
        }
        return "";
    }

    private String firstOwnCall(Outline outline, String method, Class<?> type, String otherwise) {
        for (Handle call : outline.calls.getOrDefault(method, Collections.emptyList())) {
            String owner = call.getOwner().replace('/', '.');
            boolean isOwn = ownCode.isOwnName(owner) || owner.startsWith(Names.declaringClass(type));
            if (isOwn && call.getName().startsWith("access$")) {
                return outerCall(type, owner, call.getName(), otherwise);
            }
            if (isOwn && !call.getName().matches("<init>|(get|is|set)[A-Z].*")) {
                return suffix(call.getName());
            }
        }
        return suffix(otherwise);
    }

    /** Before Java 11, an inner class reaches a private method through one that the compiler adds. */
    private String outerCall(Class<?> type, String owner, String accessor, String otherwise) {
        try {
            return firstOwnCall(outline(type, owner), accessor, type, otherwise);
        } catch (IOException unreadable) {
            return suffix(otherwise);
        }
    }

    private static String suffix(String method) {
        String plain = method.replaceAll("^lambda\\$|\\$.*", "");
        return plain.isEmpty() || plain.startsWith("<") ? "" : "." + plain;
    }

    private static Outline outline(Class<?> beside, String className) throws IOException {
        Outline outline = new Outline();
        try (InputStream file = beside.getClassLoader().getResourceAsStream(className.replace('.', '/') + ".class")) {
            if (file != null) {
                new ClassReader(file)
                        .accept(
                                new ClassVisitor(Opcodes.ASM9) {
                                    @Override
                                    public MethodVisitor visitMethod(
                                            int access, String name, String type, String signature, String[] thrown) {
                                        return new MethodReader(outline, name);
                                    }
                                },
                                ClassReader.SKIP_FRAMES);
            }
        }
        return outline;
    }

    private static final class MethodReader extends MethodVisitor {
        private final Outline outline;
        private final String method;
        private Handle onStack;
        private int line;

        MethodReader(Outline outline, String method) {
            super(Opcodes.ASM9);
            this.outline = outline;
            this.method = method;
        }

        @Override
        public void visitLineNumber(int number, Label start) {
            line = number;
        }

        @Override
        public void visitInvokeDynamicInsn(String name, String descriptor, Handle factory, Object... constants) {
            if (name.equals("run") && constants.length > 1 && constants[1] instanceof Handle) {
                onStack = (Handle) constants[1];
                outline.made
                        .computeIfAbsent(method, unused -> new ArrayList<>())
                        .add(onStack);
            }
        }

        @Override
        public void visitVarInsn(int opcode, int variable) {
            onStack = opcode == Opcodes.ASTORE ? null : onStack;
        }

        @Override
        public void visitMethodInsn(int opcode, String owner, String name, String descriptor, boolean isInterface) {
            outline.calls
                    .computeIfAbsent(method, unused -> new ArrayList<>())
                    .add(new Handle(Opcodes.H_INVOKEVIRTUAL, owner, name, descriptor, false));
            if (onStack != null && descriptor.contains("Ljava/lang/Runnable;")) {
                outline.passed.putIfAbsent(method + ":" + line, onStack);
                // A wrapper's result is handed on in its place.
                onStack = descriptor.endsWith(")Ljava/lang/Runnable;") ? onStack : null;
            }
        }
    }
}
