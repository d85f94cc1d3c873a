/* gzip, zstd and LZ4, told by content. Checksums are always verified. */
#ifndef PPU_BASE_DECOMPRESS_H
#define PPU_BASE_DECOMPRESS_H

#include "base/buffer.h"
#include "base/cancel.h"

/* "gzip", "zstd", "LZ4", or NULL for bytes that are none of these. */
const char *ppu_compression_of(struct ppu_bytes start);

/* Where each gzip member, or each frame, ends in the output. */
PPU_NAMED_ARRAY(ppu_members, size_t);

/* Undoes one layer into the empty `out`. White space and zero padding after the stream are
 * ignored. PPU_LIMIT, without holding that much, if the result is over `limit`. `members` may be
 * NULL. */
ppu_status ppu_decompress(struct ppu_bytes input, size_t limit, struct ppu_buffer *out,
                          struct ppu_members *members, const struct ppu_cancel *cancel,
                          struct ppu_error *err) PPU_MUST_CHECK;

/* The same piece by piece, for inputs that do not fit in memory. */
struct ppu_inflater;

/* `start` must be compressed; it is only looked at. NULL when out of memory. */
struct ppu_inflater *ppu_inflater_new(struct ppu_bytes start) PPU_MUST_CHECK;
void ppu_inflater_free(struct ppu_inflater *inflater);
/* Takes bytes off `input` and appends to `out`, within its capacity. It returns at the end of each
 * member, so call it until neither changes. */
ppu_status ppu_inflater_step(struct ppu_inflater *inflater, struct ppu_bytes *input,
                             struct ppu_buffer *out, struct ppu_error *err) PPU_MUST_CHECK;
/* Call this when the input has ended: an error if that was within a member. */
ppu_status ppu_inflater_finish(const struct ppu_inflater *inflater, struct ppu_error *err)
    PPU_MUST_CHECK;
ppu_status ppu_unpacks_past_limit(size_t limit, struct ppu_error *err) PPU_MUST_CHECK;

#endif
