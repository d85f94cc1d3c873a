/* What is kept of the runs: the weight of each function, and its sampling error. */
#ifndef PPU_COMPARE_TRACK_H
#define PPU_COMPARE_TRACK_H

#include "compare/compare.h"
#include "render/symbols.h"

struct ppu_weight {
    double sum; /* In nanoseconds or bytes, if it has such a unit. */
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
    PPU_ARRAY(struct ppu_function_weight) functions;
};

/* The weight that went from a function's innermost call straight to another, over all runs. */
struct ppu_call {
    uint32_t caller;
    uint32_t callee;
    double sums[PPU_SIDE_COUNT];
};

/* All stacks of a type, or those of one benchmark. */
struct ppu_lane {
    const char *benchmark;
    PPU_ARRAY(struct ppu_run) runs[PPU_SIDE_COUNT];
    PPU_ARRAY(struct ppu_call) calls;
    struct ppu_map call_positions;
};

/* The runs of one type. */
struct ppu_track {
    enum ppu_type type;
    enum ppu_variant variant;
    const char *column;
    const char *unit;
    const char *first_source;
    enum ppu_metric metric;           /* With one, each benchmark has a lane. */
    PPU_ARRAY(struct ppu_lane) lanes; /* Else there is just one. */
    struct ppu_map lane_positions;
    size_t run_counts[PPU_SIDE_COUNT];
    double weight_in_lanes, weight_outside;
    bool has_benchmark_frame;
    bool has_harness; /* That runs its benchmarks for a fixed time. */
    bool guesses_counts;
    struct ppu_merge merges[PPU_SIDE_COUNT]; /* Of its column, and of that as shares of each run. */
};

void ppu_track_free(struct ppu_track *track);
/* The lane of the stack that `symbols` has spelled out, or NULL. */
struct ppu_lane *ppu_track_lane(const struct ppu_track *track, const struct ppu_symbols *symbols);

/* runs.c */
ppu_status ppu_track_add_run(struct ppu_comparison *comparison, struct ppu_track *track,
                             const struct ppu_profile *profile, size_t column,
                             struct ppu_error *err) PPU_MUST_CHECK;

/* difference.c: after the profile's run is added. */
ppu_status ppu_track_keep_profile(struct ppu_track *track, enum ppu_side side,
                                  struct ppu_finished *finished, struct ppu_error *err)
    PPU_MUST_CHECK;

/* sections.c: makes the estimates. judge.c then tests them all together. */
ppu_status ppu_comparison_estimate(struct ppu_comparison *comparison, struct ppu_error *err)
    PPU_MUST_CHECK;
/* NULL for a part. */
const struct ppu_lane *ppu_section_lane(const struct ppu_section *section);
double ppu_lane_weight(const struct ppu_lane *lane, enum ppu_side side);
/* What its functions add up to on a side. */
static inline double ppu_section_whole(const struct ppu_section *section, enum ppu_side side)
{
    return section->basis == PPU_BASIS_SHARES ? 1 : section->total.sides[side].mean;
}

/* words.c: "CPU", "CONTENTION (mutex)", or the column's name for an unknown type. */
struct ppu_column_list ppu_track_title(const struct ppu_track *track);
const char *ppu_trend_word(enum ppu_trend trend);

#endif
