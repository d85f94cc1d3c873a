/* Hashes for in-memory tables. The key is random per process, so collisions cannot be crafted;
 * never let a hash decide the order of output. */
#ifndef PPU_BASE_HASH_H
#define PPU_BASE_HASH_H

#include "base/bytes.h"

#include <stddef.h>
#include <stdint.h>

extern uint64_t ppu_hash_key[2];

/* `salt` folds in a further field, or an earlier hash. */
uint64_t ppu_hash_bytes(const void *data, size_t size, uint64_t salt);

static inline uint64_t ppu_hash_text(struct ppu_bytes text, uint64_t salt)
{
    return ppu_hash_bytes(text.data, text.size, salt);
}

static inline uint64_t ppu_hash_cstring(const char *text, uint64_t salt)
{
    return ppu_hash_bytes(text, strlen(text), salt);
}

/* Chain it for more than two words: ppu_hash_pair(ppu_hash_pair(a, b), c). */
static inline uint64_t ppu_hash_pair(uint64_t a, uint64_t b)
{
    __extension__ unsigned __int128 product =
        (unsigned __int128)(a ^ ppu_hash_key[0]) * (b ^ ppu_hash_key[1]);
    uint64_t mixed = ((uint64_t)product ^ (uint64_t)(product >> 64)) * 0x9e3779b97f4a7c15u;
    return mixed ^ (mixed >> 32);
}

/* Unpredictable bits, for jitter and temporary names. */
uint64_t ppu_random(void);

#endif
