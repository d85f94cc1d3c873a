/* These stages take frames, samples or labels out of a profile. Each may replace `*profile`. */
#ifndef PPU_PROFILE_TRIM_H
#define PPU_PROFILE_TRIM_H

#include "base/cancel.h"
#include "base/note.h"
#include "profile/profile.h"

/* Applies the profile's own drop_frames and keep_frames, as pprof does. */
ppu_status ppu_profile_prune(struct ppu_profile **profile, const struct ppu_cancel *cancel,
                             const struct ppu_notes *notes, struct ppu_error *err) PPU_MUST_CHECK;

/* Each field is a regular expression, or NULL. */
struct ppu_filter {
    const char *focus;       /* It keeps samples with a function, file or binary that matches. */
    const char *ignore;      /* It drops such samples. */
    const char *hide;        /* It takes such frames out of the stacks. */
    const char *tag_focus;   /* It keeps samples by their labels (label_test.h). */
    const char *tag_ignore;  /* It drops such samples. */
    const char *drop_labels; /* It removes labels whose whole key matches. */
};

static inline bool ppu_filter_drops_samples(const struct ppu_filter *filter)
{
    return filter->focus || filter->ignore || filter->hide || filter->tag_focus ||
           filter->tag_ignore;
}

/* Fails with PPU_USAGE if an expression does not compile. */
ppu_status ppu_filter_check(const struct ppu_filter *filter, struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_profile_filter(struct ppu_profile **profile, const struct ppu_filter *filter,
                              const struct ppu_cancel *cancel, const struct ppu_notes *notes,
                              struct ppu_error *err) PPU_MUST_CHECK;

#endif
