/* What the stages behind ppu_prepare share. */
#ifndef PPU_PIPELINE_STAGES_H
#define PPU_PIPELINE_STAGES_H

#include "pipeline/prepare.h"
#include "pipeline/repeats.h"
#include "pipeline/spool.h"
#include "profile/merge.h"

struct ppu_results {
    struct ppu_result *items;
    size_t count;
    size_t capacity;
};

/* Results of one type that are being added up. Zeroed is empty. */
struct ppu_sum {
    struct ppu_result head; /* Without its profile, which is in `merge`. */
    struct ppu_merge merge;
};

struct ppu_sums {
    struct ppu_sum *items;
    size_t count;
    size_t capacity;
};

/* An input that waits in the spool, because it needs others or must be sorted among them. */
struct ppu_parked {
    struct ppu_spot spot;
    const char *name;
    const char *url;
    const char *format;
    size_t order;
    int64_t time_nanos; /* Its own, else its file's. */
    int64_t file_time_nanos;
    struct ppu_guess guess;
    enum ppu_type type;
    enum ppu_variant variant;
    struct ppu_digest digest;
};

struct ppu_run {
    const struct ppu_options *options;
    const struct ppu_consumer *consumer;
    const struct ppu_observer *observer;
    struct ppu_report *report;
    struct ppu_read_options read;
    enum ppu_type forced_type;
    enum ppu_aggregate aggregate;
    size_t jobs;
    struct ppu_repeats repeats;
    struct ppu_symbolizer *symbolizer;
    struct ppu_sums bases;
    struct ppu_spool parking;
    PPU_ARRAY(struct ppu_parked) parked;
    size_t committed;
};

/* result.c */
void ppu_results_free(struct ppu_results *results);
/* Moves `result` to the end of the list. */
ppu_status ppu_results_add(struct ppu_results *results, struct ppu_result *result,
                           struct ppu_error *err) PPU_MUST_CHECK;
/* Spends result->profile. */
ppu_status ppu_sum_add(struct ppu_sum *sum, struct ppu_result *result,
                       const struct ppu_notes *notes, struct ppu_error *err) PPU_MUST_CHECK;
/* Moves the sum, or the mean, into a zeroed `result`. */
ppu_status ppu_sum_take(struct ppu_sum *sum, bool mean, struct ppu_result *result,
                        struct ppu_error *err) PPU_MUST_CHECK;
void ppu_sum_free(struct ppu_sum *sum);
/* Adds to the sum of the result's type and variant. */
ppu_status ppu_sums_add(struct ppu_sums *sums, struct ppu_result *result,
                        const struct ppu_notes *notes, struct ppu_error *err) PPU_MUST_CHECK;
/* Where a type has only one known variant, adds the results of unknown variant to it. */
ppu_status ppu_sums_settle(struct ppu_sums *sums, const struct ppu_notes *notes,
                           struct ppu_error *err) PPU_MUST_CHECK;
void ppu_sums_free(struct ppu_sums *sums);

/* classify.c: turns an input into one result for each type that it holds. */
ppu_status ppu_classify(struct ppu_run *run, struct ppu_input *input, const char *name,
                        size_t order, struct ppu_results *results, struct ppu_error *err)
    PPU_MUST_CHECK;
void ppu_profile_set_source_url(struct ppu_profile *profile, const char *url);

/* gather.c: reads every source. With `sums` all are added up there. Without, each is finished at
 * once if it can be, and else parked. `*walk` must be freed after the parked inputs are used. */
ppu_status ppu_gather(struct ppu_run *run, const struct ppu_sources *sources, struct ppu_sums *sums,
                      struct ppu_walk **walk, struct ppu_error *err) PPU_MUST_CHECK;
/* Under -keep_going, records the error and returns PPU_OK if the run can go on without `source`. */
ppu_status ppu_run_skip(struct ppu_run *run, const char *source, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Whether results come from parked inputs in the order of their times. */
bool ppu_run_sorts_by_time(const struct ppu_run *run);

/* windows.c: finishes the parked inputs. */
ppu_status ppu_finish_parked(struct ppu_run *run, struct ppu_error *err) PPU_MUST_CHECK;

/* refine.c: spends `result`, and appends what the consumer has processed. Thread-safe. */
ppu_status ppu_refine(struct ppu_run *run, struct ppu_result *result, struct ppu_results *finished,
                      struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_run_commit(struct ppu_run *run, struct ppu_results *finished, struct ppu_error *err)
    PPU_MUST_CHECK;

#endif
