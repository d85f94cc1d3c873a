/* The state of one ppu_prepare, and its steps from the last to the first. A step calls only those
 * above it. On the way, a struct ppu_finished holds a profile that is not finished yet. */
#ifndef PPU_PREPARE_PREPARATION_H
#define PPU_PREPARE_PREPARATION_H

#include "base/spool.h"
#include "prepare/check.h"
#include "prepare/prepare.h"
#include "prepare/repeats.h"
#include "prepare/sums.h"

/* An input that waits in the spool, because it needs others or must be sorted among them. */
struct ppu_parked {
    struct ppu_extent extent;
    struct ppu_series series;
    const char *name;
    const char *url;
    const char *format;
    size_t order;
    int64_t time_nanos; /* Its own, else its file's. */
    struct ppu_guess guess;
    struct ppu_input_id id;
    bool gives_allocations;
    uint32_t part_count; /* Merged into it, from id.part on; 0 without a history. */
    uint64_t earlier_delivery;
};

struct ppu_preparation {
    const struct ppu_prepare_options *options;
    const struct ppu_prepare_job *job;
    const struct ppu_receiver *receiver;
    const struct ppu_observer *observer;
    struct ppu_intake *intake;
    struct ppu_read_options read;
    size_t jobs;
    struct ppu_repeats repeats;
    struct ppu_symbolizer *symbolizer;
    struct ppu_sums bases;
    struct ppu_spool parking;
    PPU_ARRAY(struct ppu_parked) parked;
    struct ppu_map skipped_windows; /* Facts about inputs that were not fetched, by window. */
    const char *named_executable;
    size_t passed_over;
    size_t committed;
};

/* Whether profiles come from parked inputs, in the order of their times. */
static inline bool ppu_merging_sorts_by_time(const struct ppu_merge_options *merging)
{
    return merging->window || merging->aggregate == PPU_AGGREGATE_DELTA ||
           (merging->merges && merging->aggregate >= PPU_AGGREGATE_LAST);
}

enum { PPU_HAS_DELIVERY = 1, PPU_HAS_PLAIN_HEAP = 2 };

static inline uint64_t ppu_window_key(const struct ppu_preparation *preparation,
                                      const struct ppu_series *series, int64_t time_nanos)
{
    int64_t width = preparation->options->merging.window;
    return ppu_hash_pair(ppu_series_hash(series), width ? (uint64_t)(time_nanos / width) : 0);
}

static inline uint64_t ppu_earlier_delivery(const struct ppu_preparation *preparation,
                                            const struct ppu_series *series,
                                            const struct ppu_input_id *input)
{
    return preparation->receiver->earlier_delivery(preparation->receiver->context, series, input);
}

/* skip.c */
/* Under -keep_going, records the error and returns PPU_OK if the rest can do without `source`. */
ppu_status ppu_skip_failed(struct ppu_preparation *preparation, const char *source,
                           struct ppu_error *err) PPU_MUST_CHECK;
/* Content decides the format. The name only tells whether a file was meant as a profile. */
bool ppu_is_named_like_a_profile(const char *name);
/* Lists a file that is no profile, and warns if it seems meant as one. */
ppu_status ppu_skip_other(struct ppu_preparation *preparation, const struct ppu_source_file *input,
                          enum ppu_content content, const char *reason, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Whether new inputs can go out by themselves, after others of their window were delivered. */
bool ppu_can_top_up(const struct ppu_preparation *preparation, enum ppu_aggregate aggregate);
/* Warns of, and lists, a new input that cannot. */
ppu_status ppu_skip_latecomer(struct ppu_preparation *preparation, const char *source,
                              struct ppu_error *err) PPU_MUST_CHECK;

/* refine.c: takes the profile over, and appends what the receiver has processed. Thread-safe. */
ppu_status ppu_refine(struct ppu_preparation *preparation, struct ppu_finished *merged,
                      struct ppu_finished_list *finished, struct ppu_error *err) PPU_MUST_CHECK;
/* Makes a heap profile the HEAP_ALLOC of its alloc columns. False, with no change, if it has none.
 */
bool ppu_become_allocations(struct ppu_finished *heap);
ppu_status ppu_commit(struct ppu_preparation *preparation, struct ppu_finished_list *finished,
                      struct ppu_error *err) PPU_MUST_CHECK;

/* classify.c: reads an input, whose bytes it frees, into one entry for each profile in it. They
 * take their sources, order, deployment and identity from `model`. */
ppu_status ppu_classify(struct ppu_preparation *preparation, struct ppu_source_file *input,
                        const struct ppu_finished *model, struct ppu_finished_list *parts,
                        enum ppu_content *content, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_profile_set_source_url(struct ppu_profile *profile, const char *url);

/* parking.c. part->product holds the frozen profile. */
ppu_status ppu_park(struct ppu_preparation *preparation, const struct ppu_finished *part,
                    const char *url, struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_unpark(const struct ppu_preparation *preparation, const struct ppu_parked *parked,
                      struct ppu_finished *part, struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_parked_add_ids(const struct ppu_parked *parked, struct ppu_finished *to,
                              struct ppu_error *err) PPU_MUST_CHECK;

/* delta.c, for inputs in the order of their times. The growth is that since the one before. */
ppu_status ppu_unpark_growth(const struct ppu_preparation *preparation,
                             const struct ppu_parked *parked, struct ppu_finished *growth,
                             const struct ppu_notes *notes, struct ppu_error *err) PPU_MUST_CHECK;
/* Removes new snapshots from within an interval whose growth was delivered. */
ppu_status ppu_skip_covered_snapshots(struct ppu_preparation *preparation, struct ppu_error *err)
    PPU_MUST_CHECK;

/* windows.c: finishes the parked inputs. */
ppu_status ppu_finish_parked(struct ppu_preparation *preparation, struct ppu_error *err)
    PPU_MUST_CHECK;

/* gather.c: reads every source. With `sums` all are added up there. Without, each is finished at
 * once if it can be, and else parked. `*walk` must be freed after the parked inputs are used. */
ppu_status ppu_gather(struct ppu_preparation *preparation, const struct ppu_sources *sources,
                      struct ppu_sums *sums, struct ppu_walk **walk, struct ppu_error *err)
    PPU_MUST_CHECK;

#endif
