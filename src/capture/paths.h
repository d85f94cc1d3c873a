/* Takes the user's own folders out of what was recorded. That keeps their names private, and lets
 * profiles of two checkouts of one program merge. */
#ifndef PPU_CAPTURE_PATHS_H
#define PPU_CAPTURE_PATHS_H

#include "capture/recorder.h"

/* Makes paths in the project relative to its root, and starts others in the home folder with "~/".
 * The root is that of the Git checkout that holds the working folder, or else that folder. Call it
 * after symbolizing, which needs the whole paths. */
ppu_status ppu_recording_shorten_paths(const struct ppu_recording *recording,
                                       struct ppu_profile *profile, struct ppu_error *err)
    PPU_MUST_CHECK;

#endif
