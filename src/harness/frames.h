/* What a frame tells of the harness that ran it. */
#ifndef PPU_HARNESS_FRAMES_H
#define PPU_HARNESS_FRAMES_H

#include "base/bytes.h"

/* Whether it belongs to a harness that runs its benchmarks for a fixed time. */
bool ppu_is_harness_frame(struct ppu_bytes name, struct ppu_bytes file);

/* A result's `function` and `package`, if this frame is the body of that benchmark. */
struct ppu_benchmark_frame {
    struct ppu_bytes function;
    struct ppu_bytes package; /* Empty if the frame does not tell it. */
};
/* Gives BenchmarkSort and example.com/p for the frame example.com/p.BenchmarkSort.func1.
 * The function is empty if the frame can be no benchmark's. */
struct ppu_benchmark_frame ppu_benchmark_in_frame(struct ppu_bytes name);
/* Whether it is a harness's own work inside a benchmark's function, which no result covers. */
bool ppu_is_untimed_frame(struct ppu_bytes name);
/* Gives BM_Sort for a frame or a benchmark such as ns::BM_Sort<int>/8. A name without BM_ gives
 * nothing, since it may be a mere label. */
struct ppu_bytes ppu_google_function(struct ppu_bytes name);
/* Whether a result's `function` is one of Go's, which every profile of its run would show. */
bool ppu_is_go_benchmark(struct ppu_bytes function);

#endif
