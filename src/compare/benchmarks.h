/* The results that `go test -bench` prints. */
#ifndef PPU_COMPARE_BENCHMARKS_H
#define PPU_COMPARE_BENCHMARKS_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/index.h"
#include "compare/statistics.h"

enum ppu_metric { PPU_NS_PER_OP, PPU_BYTES_PER_OP, PPU_ALLOCS_PER_OP, PPU_NO_METRIC };

/* All the lines of one name in one package. */
struct ppu_benchmark {
    const char *package;
    const char *name;          /* As printed, such as BenchmarkSort/large-8. */
    struct ppu_bytes function; /* BenchmarkSort */
    struct ppu_moments metrics[PPU_NO_METRIC];
    size_t counts[PPU_NO_METRIC];
};

/* Zeroed is empty. */
struct ppu_benchmarks {
    PPU_ARRAY(struct ppu_benchmark) all;
    struct ppu_map positions;
    struct ppu_arena texts;
};

/* Adds the results in a text, and passes over its other lines. It may be that of `go test -json`.
 */
ppu_status ppu_benchmarks_read(struct ppu_benchmarks *benchmarks, struct ppu_bytes text,
                               struct ppu_error *err) PPU_MUST_CHECK;
void ppu_benchmarks_free(struct ppu_benchmarks *benchmarks);
/* The same benchmark among `others`, which may have run on another number of cores; or NULL. */
const struct ppu_benchmark *ppu_benchmark_partner(const struct ppu_benchmark *benchmark,
                                                  const struct ppu_benchmarks *own,
                                                  const struct ppu_benchmarks *others);
/* BenchmarkSort for the frame example.com/p.BenchmarkSort.func1; empty for other frames. */
struct ppu_bytes ppu_benchmark_in_frame(struct ppu_bytes frame);

#endif
