/* What a benchmark harness itself has measured. */
#ifndef PPU_HARNESS_RESULTS_H
#define PPU_HARNESS_RESULTS_H

#include "base/alloc.h"
#include "base/arena.h"
#include "base/index.h"

/* The figures of one operation. */
enum ppu_metric {
    PPU_NS_PER_OP,
    PPU_BYTES_PER_OP,
    PPU_ALLOCS_PER_OP,
    PPU_WALL_NS_PER_OP, /* Only beside a PPU_NS_PER_OP that is CPU time. */
    PPU_METRIC_COUNT,
    PPU_NO_METRIC = PPU_METRIC_COUNT
};

/* One run of one benchmark. No string is NULL. */
struct ppu_result {
    const char *package; /* Tells equal names apart. May be empty. */
    const char *name;    /* As printed, such as BenchmarkSort/large-8. */
    /* What its stacks are known by, as ppu_benchmark_in_frame gives it. May be empty. */
    const char *function;
    double values[PPU_METRIC_COUNT]; /* NAN for one that it lacks. */
    bool is_cpu_time;
    bool has_failed;
};

#define PPU_FEW_DIGITS "JMH printed a score with too few digits to compare"
#define PPU_FEW_DIGITS_HINT "give JMH -rf json, or another unit with -tu"

/* Zeroed is empty. */
struct ppu_results {
    PPU_ARRAY(struct ppu_result) all;
    struct ppu_arena texts;
    /* Some were printed with too few digits to compare, so these are not all. */
    bool is_incomplete;
    struct {
        const char *path;         /* Of the file that is being read. */
        const char *name;         /* From the last benchmark.json. */
        uint64_t folder;          /* The hash of that file's folder. */
        struct ppu_map positions; /* Of results, by the hash of the benchmark's folder. */
    } criterion;
};

void ppu_results_free(struct ppu_results *results);
/* Appends a result that has no values yet. It is valid until the next, and NULL without memory. */
struct ppu_result *ppu_results_add(struct ppu_results *results, struct ppu_bytes package,
                                   struct ppu_bytes name, struct ppu_bytes function) PPU_MUST_CHECK;
/* Appends the results in a file that a harness wrote. Other text adds none, and is no error.
 * Criterion spreads a result over a folder, whose files must be given in the order of their names.
 */
ppu_status ppu_results_read(struct ppu_results *results, const char *path, struct ppu_bytes text,
                            struct ppu_error *err) PPU_MUST_CHECK;

#endif
