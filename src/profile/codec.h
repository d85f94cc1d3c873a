/* Decodes and encodes pprof's protobuf form (profile.proto), without compression. */
#ifndef PPU_PROFILE_CODEC_H
#define PPU_PROFILE_CODEC_H

#include "base/buffer.h"
#include "base/note.h"
#include "profile/profile.h"

/* Tells whether the bytes begin as pprof does. Protobuf has no magic number, so ask this last. */
bool ppu_pprof_recognizes(struct ppu_bytes input);
/* Fills a new profile, checking every id and string index. Copies what it keeps. */
ppu_status ppu_pprof_decode(struct ppu_bytes input, struct ppu_profile *into,
                            const struct ppu_notes *notes, struct ppu_error *err) PPU_MUST_CHECK;
/* Appends the profile. Samples that are all zero, and whatever no sample uses, are left out; the
 * rest is numbered in order of first use. */
ppu_status ppu_pprof_encode(const struct ppu_profile *profile, struct ppu_buffer *out,
                            struct ppu_error *err) PPU_MUST_CHECK;

/* An encoder gives the same bytes piece by piece. It borrows the profile. */
struct ppu_encoder;

ppu_status ppu_encoder_new(const struct ppu_profile *profile, struct ppu_encoder **encoder,
                           struct ppu_error *err) PPU_MUST_CHECK;
/* Appends whole fields until `out` holds `size` bytes. Returns whether any are left. */
bool ppu_encoder_write(struct ppu_encoder *encoder, size_t size, struct ppu_buffer *out);
void ppu_encoder_drop(struct ppu_encoder **encoder);

/* Appends time_nanos as a field of its own, to join a profile that was encoded without one. */
void ppu_pprof_encode_time(int64_t time_nanos, struct ppu_buffer *out);

#endif
