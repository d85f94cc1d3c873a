/* Only this code adds, averages or subtracts inputs. Flows add up. The levels of one program give
 * their mean, or the snapshot that -aggregate picks, and programs add up. */
#ifndef PPU_PREPARE_COMBINE_H
#define PPU_PREPARE_COMBINE_H

#include "prepare/input.h"
#include "prepare/prepare.h"
#include "profile/merge.h"

#include <pthread.h>

/* Set `aggregate`, and zero the rest. */
struct ppu_combiner {
    enum ppu_aggregate aggregate;
    struct ppu_merge sum;
    PPU_ARRAY(struct ppu_program) programs;
    bool has_flows;
    bool has_growth;
    bool is_spoiled; /* An input was added only in part. */
};

/* An addend is what one input adds to a result. */
struct ppu_addend {
    const struct ppu_input *input;
    unsigned columns; /* This is a mask of enum ppu_columns. */
    struct ppu_profile *profile;
    struct ppu_profile *baseline; /* Unless it is NULL, its flows are subtracted. */
};

/* Does the look-ups for a later ppu_combiner_add. Others may add meanwhile, under the write side of
 * `lock`. */
void ppu_combiner_match(const struct ppu_combiner *combiner, pthread_rwlock_t *lock,
                        const struct ppu_addend *addend);
/* Afterwards the profiles are good only for freeing. After a failure the result is as it was,
 * unless the combiner says that it is spoiled. */
ppu_status ppu_combiner_add(struct ppu_combiner *combiner, const struct ppu_addend *addend,
                            const struct ppu_notes *notes, struct ppu_error *err) PPU_MUST_CHECK;
/* Gives the result, or NULL if nothing was added. */
ppu_status ppu_combiner_take(struct ppu_combiner *combiner, struct ppu_profile **result,
                             const struct ppu_notes *notes, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_combiner_free(struct ppu_combiner *combiner);

#endif
