/* Gathers the harness's results on one side by benchmark, and matches them with the other's. */
#ifndef PPU_COMPARE_BENCHMARKS_H
#define PPU_COMPARE_BENCHMARKS_H

#include "base/index.h"
#include "compare/statistics.h"
#include "harness/results.h"

struct ppu_benchmark {
    const char *package, *name, *function; /* These are as in struct ppu_result. */
    struct ppu_values values[PPU_METRIC_COUNT];
    bool is_cpu_time;
    bool has_failed;
    const struct ppu_benchmark *match; /* This is the same one on the other side, or NULL. */
};

struct ppu_benchmarks {
    PPU_KEYED_ARRAY(struct ppu_benchmark) all;
    struct ppu_arena texts;
};

/* Each result is one value. With `is_one_run`, those of one benchmark give only their mean. */
ppu_status ppu_benchmarks_add(struct ppu_benchmarks *benchmarks, const struct ppu_results *results,
                              bool is_one_run, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_benchmarks_free(struct ppu_benchmarks *benchmarks);
/* Sets `match` in both, which holds until either gets another benchmark. */
ppu_status ppu_benchmarks_match(struct ppu_benchmarks *before, struct ppu_benchmarks *after,
                                size_t *count, struct ppu_error *err) PPU_MUST_CHECK;

#endif
