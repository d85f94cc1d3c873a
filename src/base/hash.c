#include "base/hash.h"

#include "base/clock.h"

#include <sys/random.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t ppu_hash_key[2];
/* A whole secret, because some XXH3 collisions hold for every plain seed. */
static uint64_t secret[XXH3_SECRET_DEFAULT_SIZE / sizeof(uint64_t)];

uint64_t ppu_random(void)
{
    uint64_t bits;
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) != (ssize_t)sizeof bits) {
        bits = ((uint64_t)ppu_clock_now() + (uint64_t)getpid()) * 0x9e3779b97f4a7c15u;
    }
    return bits;
}

__attribute__((constructor)) static void choose_keys(void)
{
    ppu_hash_key[0] = ppu_random();
    ppu_hash_key[1] = ppu_random();
    for (size_t i = 0; i < sizeof secret / sizeof *secret; i++) {
        secret[i] = ppu_hash_pair(i, ~i);
    }
}

uint64_t ppu_hash_bytes(const void *data, size_t size, uint64_t salt)
{
    return ppu_hash_pair(XXH3_64bits_withSecret(data, size, secret, sizeof secret), salt);
}
