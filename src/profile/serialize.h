/* Serializes a profile for the spool: its tables as they are in memory, compressed. Only this
 * process can read them back, but unlike pprof's form they keep the fields that symbolizing
 * needs. */
#ifndef PPU_PROFILE_SERIALIZE_H
#define PPU_PROFILE_SERIALIZE_H

#include "base/buffer.h"
#include "profile/profile.h"

/* Appends to `out`. */
ppu_status ppu_profile_serialize(const struct ppu_profile *profile, struct ppu_buffer *out,
                                 struct ppu_error *err) PPU_MUST_CHECK;
/* The bytes are not checked, so they must come from ppu_profile_serialize. */
ppu_status ppu_profile_deserialize(struct ppu_bytes serialized, struct ppu_profile **profile,
                                   struct ppu_error *err) PPU_MUST_CHECK;

#endif
