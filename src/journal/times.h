/* The times that are taken. The service keys a profile by its time, to the microsecond. */
#ifndef PPU_JOURNAL_TIMES_H
#define PPU_JOURNAL_TIMES_H

#include "base/clock.h"
#include "base/index.h"
#include "profile/profile.h"

/* Zeroed is empty. */
struct ppu_times {
    struct ppu_map types; /* A mask, for each service and microsecond. */
};

static inline uint64_t ppu_times_key(const char *service, int64_t time_nanos)
{
    return ppu_hash_bytes(service, strlen(service), (uint64_t)(time_nanos / PPU_MICROSECOND));
}

/* The types of the profiles under this key, as a mask of 1 << type. */
static inline uint32_t ppu_times_taken(const struct ppu_times *times, uint64_t key)
{
    uint32_t types = 0;
    ppu_map_get(&times->types, key, &types);
    return types;
}

PPU_MUST_CHECK static inline ppu_status ppu_times_take(struct ppu_times *times, uint64_t key,
                                                       enum ppu_type type, struct ppu_error *err)
{
    return ppu_map_put(&times->types, key, ppu_times_taken(times, key) | 1u << type)
               ? PPU_OK
               : ppu_out_of_memory(err);
}

#endif
