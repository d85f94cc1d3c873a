/* Packs profiles as gzipped pprof, the form that the API takes.
 *
 * An upload's time is known only after it is compressed. So that is put in front as a stored
 * deflate block, which needs no second compression. An input's own gzip cannot be used again, since
 * it holds the old time, and pprof refuses a profile with two.
 *
 * A large profile is compressed in pieces on all cores. They are joined into one gzip member, since
 * whether the service reads several is not known. ISA-L would deflate twice as fast as libdeflate,
 * but Debian has it only as a shared library. */
#ifndef PPU_PROFILE_PACK_H
#define PPU_PROFILE_PACK_H

#include "base/buffer.h"
#include "base/cancel.h"
#include "base/note.h"
#include "profile/profile.h"

/* ppu_packed_stamp adds at most so many bytes. */
enum { PPU_STAMP_SIZE = 16 };

/* Replaces the content of `out`. A large profile takes up to `jobs` threads, and at least 1. */
ppu_status ppu_profile_pack(const struct ppu_profile *profile, size_t jobs, struct ppu_buffer *out,
                            struct ppu_error *err) PPU_MUST_CHECK;
/* Packs likewise, but leaves out the profile's time. */
ppu_status ppu_profile_pack_unstamped(const struct ppu_profile *profile, size_t jobs,
                                      struct ppu_buffer *out, struct ppu_error *err) PPU_MUST_CHECK;
/* Appends a copy, with a time, of a profile that was packed without one. */
ppu_status ppu_packed_stamp(struct ppu_bytes packed, int64_t time_nanos, struct ppu_buffer *out,
                            struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_profile_unpack(struct ppu_bytes packed, size_t limit, struct ppu_profile **profile,
                              struct ppu_error *err) PPU_MUST_CHECK;

struct ppu_fit_options {
    size_t limit;
    size_t column;
    size_t jobs;
    const struct ppu_cancel *cancel;
};

/* Packs without a time into at most `limit` bytes, with every column's total unchanged: first
 * without labels and addresses, then with the lightest stacks, by `column`, folded into their
 * callers. Says what it did. May replace `*profile`. */
ppu_status ppu_profile_fit(struct ppu_profile **profile, const struct ppu_fit_options *options,
                           struct ppu_buffer *out, const struct ppu_notes *notes,
                           struct ppu_error *err) PPU_MUST_CHECK;

#endif
