import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Collectors;
import jdk.jfr.consumer.RecordingFile;

/** `Busy work SECONDS` gives a recording its events; `Busy iterate FILE` only reads them. */
public class Busy {
    static volatile Object kept;

    static void nest(Random random, int depth) {
        if (depth > 0) {
            nest(random, depth - 1);
            return;
        }
        Map<String, List<Integer>> groups = new TreeMap<>();
        for (int i = 0; i < 200; i++) {
            groups.computeIfAbsent(String.format("%03d", random.nextInt(50)), key -> new ArrayList<>())
                .add(random.nextInt());
        }
        kept = groups.values().stream().map(String::valueOf).sorted().collect(Collectors.joining());
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments[0].equals("work")) {
            Random random = new Random(1);
            long end = System.nanoTime() + Long.parseLong(arguments[1]) * 1_000_000_000;
            while (System.nanoTime() < end) {
                nest(random, random.nextInt(30));
            }
            return;
        }
        try (RecordingFile recording = new RecordingFile(new File(arguments[1]).toPath())) {
            while (recording.hasMoreEvents()) {
                kept = recording.readEvent();
            }
        }
    }
}
