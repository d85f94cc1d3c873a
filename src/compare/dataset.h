/* Keeps of each run only the weight of each function, and its sampling error. The profiles
 * themselves are dropped, so memory does not grow with their size. */
#ifndef PPU_COMPARE_DATASET_H
#define PPU_COMPARE_DATASET_H

#include "compare/compare.h"
#include "render/symbols.h"

struct ppu_weight {
    double sum; /* It is in nanoseconds or bytes, if it has such a unit. */
    double variance;
};

struct ppu_function_weight {
    uint32_t function;
    struct ppu_weight self;
    struct ppu_weight cumulative;
};

struct ppu_run {
    struct ppu_weight total;
    double samples;
    int64_t duration_nanos;
    double exact_nanos; /* This is the kernel's count of CPU time if `run` kept it, and else 0. */
    double waiting_nanos;
    PPU_KEYED_ARRAY(struct ppu_function_weight) functions; /* The function's id is the key. */
};

/* A call has the weight that went from a function's innermost frame to a callee, over all runs. */
struct ppu_call {
    uint32_t caller;
    uint32_t callee;
    double sums[PPU_SIDE_COUNT];
};

/* A scope is the stacks that one table is about: all of them, or those below one benchmark. */
struct ppu_scope {
    const char *benchmark; /* This is the benchmark's function, or NULL for all stacks. */
    PPU_ARRAY(struct ppu_run) runs[PPU_SIDE_COUNT];
    PPU_KEYED_ARRAY(struct ppu_call) calls;
};

/* A dataset is the runs of one type of profile, on both sides. */
struct ppu_dataset {
    enum ppu_type type;
    enum ppu_variant variant;
    const char *column;
    const char *unit;
    const char *first_source;
    enum ppu_metric metric;             /* Its weights add up to this figure of the harness. */
    PPU_ARRAY(struct ppu_scope) scopes; /* The first has all stacks. */
    struct ppu_map scope_positions;
    size_t run_counts[PPU_SIDE_COUNT];
    double weight_in_benchmarks[PPU_SIDE_COUNT];
    bool has_benchmark_frame;
    bool has_harness;  /* A frame belongs to a harness that runs for a fixed time. */
    bool has_counters; /* It counts since a process began, whose work nobody knows. */
    bool guesses_counts;
    /* For a picture, each side's profiles are merged, with their weights and their shares. */
    struct ppu_merge merges[PPU_SIDE_COUNT];
};

void ppu_comparison_drop_tables(struct ppu_comparison *comparison);

/* scopes.c: gives each benchmark that is known so far a scope. */
ppu_status ppu_dataset_add_scopes(const struct ppu_comparison *comparison,
                                  struct ppu_dataset *dataset, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Returns the benchmark's scope for the stack that `symbols` has spelled out, or NULL. */
struct ppu_scope *ppu_dataset_scope(const struct ppu_dataset *dataset,
                                    const struct ppu_symbols *symbols);
/* Returns the scope of the benchmark's function, or NULL if its stacks cannot be known. */
struct ppu_scope *ppu_dataset_scope_of(const struct ppu_dataset *dataset,
                                       const struct ppu_benchmark *benchmark);

/* runs.c: adds the profile as a run to every scope of the dataset. */
ppu_status ppu_dataset_add_run(struct ppu_comparison *comparison, struct ppu_dataset *dataset,
                               const struct ppu_profile *profile, size_t column,
                               struct ppu_error *err) PPU_MUST_CHECK;

/* difference.c: keeps the profile for a picture. Call it after its run is added. */
ppu_status ppu_dataset_keep_profile(struct ppu_dataset *dataset, enum ppu_side side,
                                    struct ppu_finished *finished, struct ppu_error *err)
    PPU_MUST_CHECK;

/* tables.c: makes the estimates. judge.c then tests them all together. */
ppu_status ppu_comparison_estimate(struct ppu_comparison *comparison, struct ppu_error *err)
    PPU_MUST_CHECK;

/* functions.c: estimates the table's functions, and its total unless that is measured. */
ppu_status ppu_table_estimate_functions(const struct ppu_comparison *comparison,
                                        struct ppu_table *table, struct ppu_error *err)
    PPU_MUST_CHECK;
double ppu_scope_weight(const struct ppu_scope *scope, enum ppu_side side);
double ppu_scope_samples(const struct ppu_scope *scope, enum ppu_side side);
/* Returns what the table's functions add up to on a side. */
static inline double ppu_table_whole(const struct ppu_table *table, enum ppu_side side)
{
    return table->basis == PPU_BASIS_SHARES ? 1 : table->total.sides[side].mean;
}

/* verdict.c: once the tests have run, takes back the failures that the data cannot bear out. */
void ppu_table_limit_failures(const struct ppu_comparison *comparison, struct ppu_table *table);
/* Call this once `fails` is set for the total and the functions. */
void ppu_table_decide(const struct ppu_comparison *comparison, struct ppu_table *table);
void ppu_comparison_decide(struct ppu_comparison *comparison);
/* Gives the name of a benchmark that failed, or NULL. */
const char *ppu_comparison_failed_benchmark(const struct ppu_comparison *comparison);
/* Returns the fraction, which may be infinite, by more than which no total grew. */
double ppu_comparison_rules_out(const struct ppu_comparison *comparison);

/* conclusion.c: says the verdict in a sentence or two, with what would decide an undecided one. */
void ppu_comparison_conclude(const struct ppu_comparison *comparison, struct ppu_buffer *out);
const char *ppu_obstacle_code(enum ppu_obstacle obstacle);

/* titles.c: gives what the side is called. */
struct ppu_sources_text ppu_side_title(const struct ppu_comparison *comparison, enum ppu_side side);
/* Gives "CPU", "CONTENTION (mutex)", or the column's name for an unknown type. */
struct ppu_column_list ppu_dataset_title(const struct ppu_dataset *dataset);
const char *ppu_trend_word(enum ppu_trend trend);

/* words.c: adds the page's members "conclusion" and "tables" to the open object. */
void ppu_comparison_put_tables(const struct ppu_comparison *comparison, size_t most,
                               struct ppu_json_stream *json);

#endif
