/* Stages that take frames, samples or labels out of a profile. Each may replace `*profile`. */
#ifndef PPU_PROFILE_TRIM_H
#define PPU_PROFILE_TRIM_H

#include "base/cancel.h"
#include "base/note.h"
#include "profile/profile.h"

/* Applies the profile's own drop_frames and keep_frames, as pprof does. */
ppu_status ppu_profile_prune(struct ppu_profile **profile, const struct ppu_cancel *cancel,
                             const struct ppu_notes *notes, struct ppu_error *err) PPU_MUST_CHECK;

/* Regular expressions; each may be NULL. */
struct ppu_filter {
    const char *focus;       /* Keeps samples with a function, file or binary that matches. */
    const char *ignore;      /* Drops those. */
    const char *hide;        /* Takes such frames out of the stacks. */
    const char *tag_focus;   /* Keeps samples by their labels; see label_test.h. */
    const char *tag_ignore;  /* Drops those. */
    const char *drop_labels; /* Removes labels whose whole key matches. */
};

static inline bool ppu_filter_drops_samples(const struct ppu_filter *filter)
{
    return filter->focus || filter->ignore || filter->hide || filter->tag_focus ||
           filter->tag_ignore;
}

/* PPU_USAGE if one does not compile. */
ppu_status ppu_filter_check(const struct ppu_filter *filter, struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_profile_filter(struct ppu_profile **profile, const struct ppu_filter *filter,
                              const struct ppu_cancel *cancel, const struct ppu_notes *notes,
                              struct ppu_error *err) PPU_MUST_CHECK;

#endif
