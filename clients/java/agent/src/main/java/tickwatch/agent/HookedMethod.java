package tickwatch.agent;

import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.commons.GeneratorAdapter;

/** Writes one hook's calls into one method. It adds no local variable, so the method's frames stay true. */
final class HookedMethod extends GeneratorAdapter {
    private static final String CALLS = Type.getInternalName(Calls.class);

    private final Label body = new Label();
    private final String className;
    private final Hook hook;
    private final int number;

    HookedMethod(MethodVisitor next, int access, String descriptor, String className, Hook hook, int number) {
        super(Opcodes.ASM9, next, access, hook.method, descriptor);
        this.className = className;
        this.hook = hook;
        this.number = number;
    }

    @Override
    public void visitCode() {
        super.visitCode();
        if (hook.place == Hook.Place.BEFORE || hook.place == Hook.Place.AROUND) {
            handOverArguments(hook.place == Hook.Place.AROUND ? "enter" : "before");
        }
        mark(body);
    }

    private void handOverArguments(String call) {
        push(number);
        if ((getAccess() & Opcodes.ACC_STATIC) != 0) {
            mv.visitInsn(Opcodes.ACONST_NULL);
        } else {
            loadThis();
        }
        if (hook.field != null) {
            mv.visitFieldInsn(Opcodes.GETFIELD, className, hook.field, hook.fieldType);
        }
        loadArgArray();
        call(call, "(ILjava/lang/Object;[Ljava/lang/Object;)[Ljava/lang/Object;");
        if (hook.mayReplaceFirstArgument) {
            push(0);
            mv.visitInsn(Opcodes.AALOAD);
            checkCast(getArgumentTypes()[0]);
            storeArg(0);
        } else {
            pop();
        }
    }

    @Override
    public void visitInsn(int opcode) {
        boolean isReturn = opcode >= Opcodes.IRETURN && opcode <= Opcodes.RETURN;
        if (isReturn && hook.place == Hook.Place.CONSTRUCTED) {
            handOverArguments("before");
        } else if (isReturn && hook.place == Hook.Place.AROUND) {
            mv.visitInsn(opcode == Opcodes.ARETURN ? Opcodes.DUP : Opcodes.ACONST_NULL);
            push(number);
            call("returned", "(Ljava/lang/Object;I)V");
        }
        super.visitInsn(opcode);
    }

    @Override
    public void visitMethodInsn(int opcode, String owner, String name, String descriptor, boolean isInterface) {
        if (hook.place == Hook.Place.TIMER_TASK_CALLS && owner.equals("java/util/TimerTask") && name.equals("run")) {
            push(number);
            call("runTimerTask", "(Ljava/util/TimerTask;I)V");
        } else {
            super.visitMethodInsn(opcode, owner, name, descriptor, isInterface);
        }
    }

    /** The last handler of all, so that the method's own come first. */
    @Override
    public void visitMaxs(int maxStack, int maxLocals) {
        if (hook.place == Hook.Place.AROUND) {
            Label handler = mark();
            mv.visitTryCatchBlock(body, handler, handler, "java/lang/Throwable");
            mv.visitFrame(Opcodes.F_NEW, 0, new Object[0], 1, new Object[] {"java/lang/Throwable"});
            dup();
            push(number);
            call("threw", "(Ljava/lang/Throwable;I)V");
            throwException();
        }
        super.visitMaxs(maxStack, maxLocals);
    }

    private void call(String name, String descriptor) {
        mv.visitMethodInsn(Opcodes.INVOKESTATIC, CALLS, name, descriptor, false);
    }
}
