import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.zip.Deflater;

/** Uses 0.8 s of CPU time in zip, 1.2 s in crowd, 0.4 s in serve, and none in listen. */
public class Threads {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static volatile int kept;

    static void repeat(double seconds, Runnable step) {
        long end = THREADS.getCurrentThreadCpuTime() + (long) (seconds * 1e9);
        while (THREADS.getCurrentThreadCpuTime() < end) {
            step.run();
        }
    }

    static void count() {
        int sum = 0;
        for (long i = 0; i < 200000; i++) {
            sum = sum * 31 + (int) i;
        }
        kept = sum;
    }

    /** Nearly all of this is in zlib, which is native. */
    static void zip() {
        byte[] input = new byte[1 << 16];
        byte[] output = new byte[1 << 17];
        new Random(1).nextBytes(input);
        Deflater deflater = new Deflater(9);
        repeat(0.8, () -> {
            deflater.reset();
            deflater.setInput(input);
            deflater.finish();
            deflater.deflate(output);
        });
    }

    static void crowd() {
        repeat(0.1, Threads::count);
    }

    static void serve() {
        repeat(0.01, Threads::count);
    }

    static boolean listen(Pipe pipe) {
        try {
            return pipe.source().read(ByteBuffer.allocate(1)) > 0;
        } catch (IOException problem) {
            throw new IllegalStateException(problem);
        }
    }

    static Thread start(Runnable work) {
        Thread thread = new Thread(work);
        thread.start();
        return thread;
    }

    static class Collect {
        public static void main(String[] arguments) {
            int[][] live = new int[500000][1];
            for (int i = 0; i < 20; i++) {
                System.gc();
            }
            kept = live.length;
        }
    }

    public static void main(String[] arguments) throws Exception {
        Pipe requests = Pipe.open();
        List<Thread> threads = new ArrayList<>();
        threads.add(start(() -> {
            while (listen(requests)) {
                serve();
            }
        }));
        for (int i = 0; i < 40; i++) {
            requests.sink().write(ByteBuffer.allocate(1));
            Thread.sleep(25);
        }
        threads.add(start(Threads::zip));
        for (int i = 0; i < 12; i++) {
            threads.add(start(Threads::crowd));
        }
        while (threads.size() > 1) {
            threads.remove(1).join();
        }
        requests.sink().close();
        threads.get(0).join();
        System.out.println("done");
    }
}
