/* A profile's tables as bytes, for this process to read back. Unlike pprof's form they keep the
 * fields that are never encoded. */
#ifndef PPU_PROFILE_SERIALIZE_H
#define PPU_PROFILE_SERIALIZE_H

#include "base/buffer.h"
#include "profile/profile.h"

/* Appends to `out`. */
ppu_status ppu_profile_serialize(const struct ppu_profile *profile, struct ppu_buffer *out,
                                 struct ppu_error *err) PPU_MUST_CHECK;
/* The bytes are trusted. */
ppu_status ppu_profile_deserialize(struct ppu_bytes serialized, struct ppu_profile **profile,
                                   struct ppu_error *err) PPU_MUST_CHECK;

#endif
