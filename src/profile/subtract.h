/* Subtracts one profile from another. */
#ifndef PPU_PROFILE_SUBTRACT_H
#define PPU_PROFILE_SUBTRACT_H

#include "base/note.h"
#include "profile/profile.h"

/* A difference has two sides: the base, and what is compared with it. */
enum ppu_side { PPU_BEFORE, PPU_AFTER, PPU_SIDE_COUNT };

struct ppu_subtraction {
    const char *name; /* Messages call the profile so. */
    const char *base_name;
    bool label_base; /* The base's samples stay apart, labelled pprof::base. */
    bool normalize;  /* The profile is first scaled so that its totals equal the base's. */
};

/* Makes `profile` minus `base`, and changes neither. If the base is the earlier snapshot of a
 * cumulative profile, the result has the later time and the gap as its duration. */
ppu_status ppu_profile_subtract(const struct ppu_profile *profile, const struct ppu_profile *base,
                                const struct ppu_subtraction *how, struct ppu_profile **difference,
                                const struct ppu_notes *notes, struct ppu_error *err)
    PPU_MUST_CHECK;
/* A label keeps a sample apart from others with its stack. Check the profile afterwards. */
ppu_status ppu_sample_add_label(struct ppu_profile *profile, size_t sample, struct ppu_label label,
                                struct ppu_error *err) PPU_MUST_CHECK;

#endif
