/* Differences between profiles. */
#ifndef PPU_PROFILE_SUBTRACT_H
#define PPU_PROFILE_SUBTRACT_H

#include "base/note.h"
#include "profile/profile.h"

/* The two sides of a difference: the base, and what is compared with it. */
enum ppu_side { PPU_BEFORE, PPU_AFTER, PPU_SIDE_COUNT };

struct ppu_subtraction {
    const char *name; /* Of the profile, for messages. */
    const char *base_name;
    bool label_base; /* Keeps the base's samples apart, labelled pprof::base. */
    bool normalize;  /* First scales the profile so that its totals equal the base's. */
};

/* Makes `profile` minus `base`, and changes neither. If the base is the earlier snapshot of a
 * cumulative profile, the result has the later time and the gap as its duration. */
ppu_status ppu_profile_subtract(const struct ppu_profile *profile, const struct ppu_profile *base,
                                const struct ppu_subtraction *how, struct ppu_profile **difference,
                                const struct ppu_notes *notes, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Keeps a sample apart from others with its stack, as the base's are. Check the profile afterwards.
 */
ppu_status ppu_sample_add_label(struct ppu_profile *profile, size_t sample, struct ppu_label label,
                                struct ppu_error *err) PPU_MUST_CHECK;

#endif
