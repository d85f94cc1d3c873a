import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Uses 0.6 s of CPU time in heavy, 0.3 s in light, and none in nap. */
public class App {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static volatile int[] kept;

    static void burn(double seconds) {
        long end = THREADS.getCurrentThreadCpuTime() + (long) (seconds * 1e9);
        while (THREADS.getCurrentThreadCpuTime() < end) {
            int sum = 0;
            for (long i = 0; i < 1000000; i++) {
                sum = sum * 31 + (int) i;
            }
            kept = new int[16384 + (sum & 1)];
        }
    }

    static void heavy() {
        burn(0.6);
    }

    static void light() {
        burn(0.3);
    }

    static void nap() throws InterruptedException {
        Thread.sleep(300);
    }

    public static void main(String[] arguments) throws InterruptedException {
        heavy();
        nap();
        light();
        System.out.println("done");
    }
}
