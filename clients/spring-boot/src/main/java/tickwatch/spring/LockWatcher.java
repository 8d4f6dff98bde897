package tickwatch.spring;

import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Optional;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.util.ClassUtils;
import tickwatch.reporting.Run;

/** Sees ShedLock refuse a lock. To Spring, a replica that skipped looks like one that succeeded. */
final class LockWatcher implements BeanPostProcessor {
    static final String PROVIDER = "net.javacrumbs.shedlock.core.LockProvider";

    private final Class<?> provider = ClassUtils.resolveClassName(PROVIDER, LockWatcher.class.getClassLoader());

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (!provider.isInstance(bean)) {
            return bean;
        }
        ProxyFactory proxy = new ProxyFactory(bean);
        // A subclass can still be injected by the provider's own type.
        proxy.setProxyTargetClass(canSubclass(bean.getClass()));
        proxy.addAdvice((MethodInterceptor) LockWatcher::watch);
        return proxy.getProxy();
    }

    private static boolean canSubclass(Class<?> type) {
        return !Modifier.isFinal(type.getModifiers())
                && Arrays.stream(type.getMethods())
                        .noneMatch(method ->
                                method.getDeclaringClass() != Object.class && Modifier.isFinal(method.getModifiers()));
    }

    private static Object watch(MethodInvocation call) throws Throwable {
        Object result = call.proceed();
        Run run = Run.current();
        if (run != null && "lock".equals(call.getMethod().getName()) && result instanceof Optional) {
            run.askedForLock(((Optional<?>) result).isPresent());
        }
        return result;
    }
}
