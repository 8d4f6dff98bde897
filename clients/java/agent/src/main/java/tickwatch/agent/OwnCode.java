package tickwatch.agent;

import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.security.CodeSource;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tickwatch.reporting.Guard;

/** Tells the application's classes from its libraries'. */
final class OwnCode {
    /** Many unrelated projects live under these, so it takes one more name to tell them apart. */
    private static final Pattern ROOT = Pattern.compile(
            "((?:(?:com|io)\\.(?:github|gitlab|gitee|alibaba|google|netflix)|(?:com|co|org|net|gov|edu)\\.[a-z]{2}|[a-z]{2}\\.(?:com|co|org|net|gov|edu))"
                    + "\\.[^.]+|(?:com|org|net|edu|gov|dev|app|top|[a-z]{2})\\.[^.]+|[^.]+)\\..*");
    /** Servers and launchers, whose main class says nothing of the application. */
    private static final Pattern HOSTS = Pattern.compile(
            "(org\\.(apache|springframework|eclipse|jboss|gradle|codehaus)|io\\.quarkus|weblogic|jdk|sun)\\..*");

    private static final Pattern CLASS_FOLDER = Pattern.compile("file:.*(?<!!)/|.*(BOOT|WEB)-INF/classes.*");

    private final Set<String> packages = ConcurrentHashMap.newKeySet();
    private String mainClass;
    private boolean isSpringBoot;

    OwnCode(String more) {
        for (String name : more == null ? new String[0] : more.split("[,\\s]+")) {
            packages.add(name.replaceAll("[.*]+$", "") + ".");
        }
    }

    synchronized String mainClass() {
        if (mainClass == null) {
            String command = System.getProperty("sun.java.command", "java");
            // A jar's path may hold spaces. With -jar it is also the whole class path.
            String path = System.getProperty("java.class.path", "");
            boolean isJar = !path.isEmpty() && command.startsWith(path) && new File(path).isFile();
            mainClass = isJar ? new File(path).getName() : command.split(" ")[0].replaceAll(".*/", "");
            if (isJar) {
                Guard.attempt("read the application's manifest", () -> readManifest(path));
            }
            addRootOf(mainClass);
        }
        return mainClass;
    }

    private void readManifest(String path) throws IOException {
        try (JarFile jar = new JarFile(path, false)) {
            Attributes manifest = jar.getManifest().getMainAttributes();
            isSpringBoot = manifest.getValue("Start-Class") != null;
            mainClass = manifest.getValue(isSpringBoot ? "Start-Class" : "Main-Class");
        }
    }

    synchronized boolean isSpringBootJar() {
        mainClass();
        return isSpringBoot;
    }

    void addRootOf(String className) {
        Matcher root = ROOT.matcher(className);
        if (root.matches() && !HOSTS.matcher(className).matches()) {
            packages.add(root.group(1) + ".");
        }
    }

    boolean isOwnName(String className) {
        mainClass();
        return className.indexOf('.') < 0 || packages.stream().anyMatch(className::startsWith);
    }

    boolean isOwn(Class<?> type) {
        if (isOwnName(Names.declaringClass(type))) {
            return true;
        }
        CodeSource source = type.getProtectionDomain().getCodeSource();
        URL location = source == null ? null : source.getLocation();
        return location != null
                && CLASS_FOLDER.matcher(location.toString()).matches()
                && !HOSTS.matcher(type.getName()).matches();
    }
}
