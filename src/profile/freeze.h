/* A profile's tables as bytes, for this process to read back. Unlike pprof's form they keep the
 * fields that are never encoded. */
#ifndef PPU_PROFILE_FREEZE_H
#define PPU_PROFILE_FREEZE_H

#include "base/buffer.h"
#include "profile/profile.h"

/* Appends to `out`. */
ppu_status ppu_profile_freeze(const struct ppu_profile *profile, struct ppu_buffer *out,
                              struct ppu_error *err) PPU_MUST_CHECK;
/* The bytes are trusted. */
ppu_status ppu_profile_thaw(struct ppu_bytes frozen, struct ppu_profile **profile,
                            struct ppu_error *err) PPU_MUST_CHECK;

#endif
