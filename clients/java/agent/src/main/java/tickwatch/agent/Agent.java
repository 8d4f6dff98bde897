package tickwatch.agent;

import java.io.File;
import java.lang.instrument.Instrumentation;
import java.net.URI;
import java.util.jar.JarFile;

/** The way in from {@code -javaagent}. Nothing that goes wrong here may stop the application. */
public final class Agent {
    private Agent() {}

    public static void premain(String arguments, Instrumentation instrumentation) {
        try {
            // The JDK's own classes call the agent, so it must be on the boot path. A renamed jar is not there yet.
            if (Agent.class.getClassLoader() != null) {
                URI jar = Agent.class
                        .getProtectionDomain()
                        .getCodeSource()
                        .getLocation()
                        .toURI();
                instrumentation.appendToBootstrapClassLoaderSearch(new JarFile(new File(jar)));
            }
            Class.forName("tickwatch.agent.Setup", true, null)
                    .getMethod("install", Instrumentation.class)
                    .invoke(null, instrumentation);
        } catch (Throwable fault) {
            Throwable cause = fault.getCause() == null ? fault : fault.getCause();
            System.err.println(
                    "tickwatch: the agent could not start (" + cause + "). The application is not affected.");
        }
    }
}
