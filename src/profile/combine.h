/* Adds one profile's samples to another's by content, as pprof does. */
#ifndef PPU_PROFILE_COMBINE_H
#define PPU_PROFILE_COMBINE_H

#include "profile/profile.h"

/* Returns an empty profile with the columns and header of `model`, or NULL when out of memory. */
struct ppu_profile *ppu_profile_new_like(const struct ppu_profile *model) PPU_MUST_CHECK;
/* The two must have the same columns. Failures are recorded in `into`. `from` is good only for
 * freeing afterwards, which can save a copy of its stacks. */
void ppu_profile_move_samples(struct ppu_profile *into, struct ppu_profile *from);
/* Makes a copy in which equal entries are one, and zero samples are gone. */
ppu_status ppu_profile_copy(const struct ppu_profile *profile, struct ppu_profile **copy,
                            struct ppu_error *err) PPU_MUST_CHECK;
/* Replaces the profile with such a copy. After a failure it is good only for freeing. */
ppu_status ppu_profile_compact(struct ppu_profile **profile, struct ppu_error *err) PPU_MUST_CHECK;

static inline uint32_t ppu_profile_import_string(struct ppu_profile *into,
                                                 const struct ppu_profile *from, uint32_t string)
{
    return ppu_profile_string(into, from->strings.items[string]);
}

#endif
