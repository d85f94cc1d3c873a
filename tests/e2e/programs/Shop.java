import java.util.concurrent.locks.LockSupport;

/** Computes, allocates, waits for a monitor and parks. The argument is milliseconds of computing. */
public class Shop {
    static final Object TILL = new Object();
    static volatile Object kept;
    static volatile long total;

    static void price(int[] items, String currency, long millis) {
        for (long end = System.currentTimeMillis() + millis; System.currentTimeMillis() < end;) {
            long sum = 0;
            for (int i = 0; i < 1000000; i++) {
                sum = sum * 31 + items[i % items.length];
            }
            total = sum;
        }
    }

    static void descend(int depth, long millis) {
        if (depth > 0) {
            descend(depth - 1, millis);
        } else {
            price(new int[7], "EUR", millis);
        }
    }

    static void wrap() {
        for (int i = 0; i < 20000; i++) {
            kept = new byte[4096];
        }
    }

    static void pay() {
        synchronized (TILL) {
            total++;
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        long millis = Long.parseLong(arguments[0]);
        Thread payer = new Thread(() -> pay(), "payer");
        synchronized (TILL) {
            payer.start();
            Thread pricer = new Thread(() -> price(new int[7], "EUR", millis), "caf\u00e9 \ud83d\uded2");
            pricer.start();
            pricer.join();
        }
        payer.join();
        descend(100, millis / 4);
        wrap();
        LockSupport.parkNanos(50000000);
    }
}
