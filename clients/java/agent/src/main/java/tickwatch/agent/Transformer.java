package tickwatch.agent;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;
import java.util.List;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import tickwatch.reporting.Guard;

/** Puts the hooks into their classes as those are loaded. It uses no lambdas, which would load classes in turn. */
final class Transformer implements ClassFileTransformer {
    private final Hook[] hooks;

    private Transformer(Hook[] hooks) {
        this.hooks = hooks;
    }

    static void install(Instrumentation instrumentation, List<Hook> hooks) {
        Transformer transformer = new Transformer(hooks.toArray(new Hook[0]));
        Calls.use(transformer.hooks);
        instrumentation.addTransformer(transformer, true);
        for (Class<?> loaded : instrumentation.getAllLoadedClasses()) {
            if (transformer.wants(loaded.getName().replace('.', '/'))) {
                Guard.attempt("follow " + loaded.getName(), () -> instrumentation.retransformClasses(loaded));
            }
        }
    }

    private boolean wants(String className) {
        for (Hook hook : hooks) {
            if (hook.isFor(className)) {
                return true;
            }
        }
        return false;
    }

    @Override
    public byte[] transform(
            ClassLoader loader, String className, Class<?> loaded, ProtectionDomain domain, byte[] bytes) {
        if (className == null || !wants(className)) {
            return null;
        }
        try {
            // A loader that hides the agent, as OSGi's may, would turn each call into an error.
            Class.forName(Calls.class.getName(), false, loader);
            ClassReader reader = new ClassReader(bytes);
            ClassWriter writer = new ClassWriter(reader, ClassWriter.COMPUTE_MAXS);
            reader.accept(new HookedClass(writer, className), ClassReader.EXPAND_FRAMES);
            return writer.toByteArray();
        } catch (Throwable fault) {
            Guard.report("follow the classes of " + className.replaceAll("^([^/]*/[^/]*).*", "$1"), fault);
            return null;
        }
    }

    private final class HookedClass extends ClassVisitor {
        private final String className;

        HookedClass(ClassVisitor next, String className) {
            super(Opcodes.ASM9, next);
            this.className = className;
        }

        @Override
        public MethodVisitor visitMethod(
                int access, String name, String descriptor, String signature, String[] thrown) {
            MethodVisitor next = super.visitMethod(access, name, descriptor, signature, thrown);
            boolean hasOwnBody = (access & (Opcodes.ACC_BRIDGE | Opcodes.ACC_ABSTRACT | Opcodes.ACC_NATIVE)) == 0;
            for (int index = 0; hasOwnBody && index < hooks.length; index++) {
                Hook hook = hooks[index];
                if (hook.method.equals(name) && descriptor.contains(hook.parameters) && hook.isFor(className)) {
                    return new HookedMethod(next, access, descriptor, className, hook, index);
                }
            }
            return next;
        }
    }
}
