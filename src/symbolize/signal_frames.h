#ifndef PPU_SYMBOLIZE_SIGNAL_FRAMES_H
#define PPU_SYMBOLIZE_SIGNAL_FRAMES_H

#include "base/note.h"
#include "profile/profile.h"

/* Of the locations that may be a signal handler's, takes those that are out from under the leaves.
 * In a profile without any name they all are, as in pprof. */
void ppu_drop_signal_frames(struct ppu_profile *profile, const struct ppu_notes *notes);

#endif
