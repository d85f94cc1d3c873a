#ifndef PPU_NET_BACKOFF_H
#define PPU_NET_BACKOFF_H

#include "base/clock.h"
#include "base/hash.h"

/* The wait after failure number `failures` (from 1): it doubles from `first` up to `longest`, less
 * a random quarter at most, so that many clients do not come back at once. */
static inline int64_t ppu_backoff(unsigned failures, int64_t first, int64_t longest,
                                  uint64_t random)
{
    int64_t wait = first;
    while (failures-- > 1 && wait < longest) {
        wait *= 2;
    }
    wait = wait < longest ? wait : longest;
    return wait - (int64_t)(random % (uint64_t)(wait / 4 + 1));
}

#endif
