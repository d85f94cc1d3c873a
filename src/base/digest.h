/* Hashes for names and keys that must stay the same from run to run, and from release to release.
 */
#ifndef PPU_BASE_DIGEST_H
#define PPU_BASE_DIGEST_H

#include "base/bytes.h"
#include "base/error.h"

/* XXH3, which is fast, but no defence against bytes that were made to collide. `seed` chains it. */
uint64_t ppu_fingerprint(struct ppu_bytes bytes, uint64_t seed);
uint64_t ppu_fingerprint_number(uint64_t number, uint64_t seed);

/* ppu_fingerprint with a seed of 0, for bytes that come in pieces. Release it with free. */
struct ppu_fingerprinter;

/* NULL when out of memory. */
struct ppu_fingerprinter *ppu_fingerprinter_new(void) PPU_MUST_CHECK;
void ppu_fingerprinter_add(struct ppu_fingerprinter *fingerprinter, struct ppu_bytes bytes);
uint64_t ppu_fingerprinter_result(struct ppu_fingerprinter *fingerprinter);

/* SHA-256. */
struct ppu_digest {
    uint8_t bytes[32];
};

/* Replaces `digest` with the hash of itself followed by `more`. Start from zeroed. */
ppu_status ppu_digest_extend(struct ppu_digest *digest, struct ppu_bytes more,
                             struct ppu_error *err) PPU_MUST_CHECK;
/* The same with the rest of a regular file after `more`, unless `fd` is -1. Keeps its position. */
ppu_status ppu_digest_extend_with_file(struct ppu_digest *digest, struct ppu_bytes more, int fd,
                                       struct ppu_error *err) PPU_MUST_CHECK;

/* Its first eight bytes. */
static inline uint64_t ppu_digest_start(const struct ppu_digest *digest)
{
    uint64_t start = 0;
    for (size_t i = 0; i < sizeof start; i++) {
        start = start << 8 | digest->bytes[i];
    }
    return start;
}

static inline struct ppu_bytes ppu_digest_bytes(const struct ppu_digest *digest)
{
    return (struct ppu_bytes){(const char *)digest->bytes, sizeof digest->bytes};
}

#endif
