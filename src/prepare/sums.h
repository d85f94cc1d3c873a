/* Lists of profiles, and sums of those that belong together. Zeroed is empty. */
#ifndef PPU_PREPARE_SUMS_H
#define PPU_PREPARE_SUMS_H

#include "profile/finished.h"
#include "profile/match.h"
#include "profile/merge.h"

struct ppu_finished_list {
    struct ppu_finished *items;
    size_t count;
    size_t capacity;
};

void ppu_finished_list_free(struct ppu_finished_list *list);
/* Moves `finished` to the end. */
ppu_status ppu_finished_list_add(struct ppu_finished_list *list, struct ppu_finished *finished,
                                 struct ppu_error *err) PPU_MUST_CHECK;

struct ppu_sum {
    struct ppu_finished head; /* Without its profile, which is in `merge`. */
    struct ppu_merge merge;
};

/* Afterwards part->profile is good only for freeing. */
ppu_status ppu_sum_add(struct ppu_sum *sum, struct ppu_finished *part,
                       const struct ppu_notes *notes, struct ppu_error *err) PPU_MUST_CHECK;
/* Moves the sum, or the mean, into a zeroed `merged`. */
ppu_status ppu_sum_take(struct ppu_sum *sum, bool mean, struct ppu_finished *merged,
                        struct ppu_error *err) PPU_MUST_CHECK;
void ppu_sum_free(struct ppu_sum *sum);

/* One sum for each series and earlier delivery. */
struct ppu_sums {
    struct ppu_sum **items;
    size_t count;
    size_t capacity;
    struct ppu_map positions;
    bool keeps_allocations_apart; /* From the other heap profiles. */
};

/* Does the look-ups for a later ppu_sums_add. Others may add meanwhile, under the write lock. */
void ppu_sums_match(const struct ppu_sums *sums, pthread_rwlock_t *lock, struct ppu_finished *part);
ppu_status ppu_sums_add(struct ppu_sums *sums, struct ppu_finished *part,
                        const struct ppu_notes *notes, struct ppu_error *err) PPU_MUST_CHECK;
/* Settles the variants, after the last addition. */
ppu_status ppu_sums_close(struct ppu_sums *sums, const struct ppu_notes *notes,
                          struct ppu_error *err) PPU_MUST_CHECK;
void ppu_sums_free(struct ppu_sums *sums);

/* An empty mutex profile cannot be told from an empty block profile. So where a deployment's type
 * has only one known variant, every profile of that type gets it. */
ppu_status ppu_variants_settle(struct ppu_series *(*series_at)(void *list, size_t index),
                               void *list, size_t count, struct ppu_error *err) PPU_MUST_CHECK;

#endif
