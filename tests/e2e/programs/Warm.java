import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import jdk.jfr.Configuration;
import jdk.jfr.Recording;

/** Allocates, then records while it allocates more, and prints the bytes of the second part. */
public class Warm {
    static volatile byte[] kept;

    static long allocate(int mebibytes) {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        long before = threads.getCurrentThreadAllocatedBytes();
        for (int i = 0; i < mebibytes * 1024; i++) {
            kept = new byte[1024];
        }
        return threads.getCurrentThreadAllocatedBytes() - before;
    }

    /** Arguments: the settings or "bare", and the mebibytes before the recording. */
    public static void main(String[] arguments) throws Exception {
        allocate(Integer.parseInt(arguments[1]));
        boolean isBare = arguments[0].equals("bare");
        try (Recording recording = isBare
                ? new Recording() : new Recording(Configuration.getConfiguration(arguments[0]))) {
            recording.enable("jdk.ObjectAllocationSample").with("throttle", "100000/s");
            recording.start();
            long[] bytes = {allocate(40), 0};
            Thread late = new Thread(() -> bytes[1] = allocate(20));
            late.start();
            late.join();
            recording.stop();
            recording.dump(Path.of("warm.jfr"));
            System.out.println(bytes[0] + bytes[1]);
        }
    }
}
