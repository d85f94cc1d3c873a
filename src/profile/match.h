/* Finds the entries of one profile in another. This is most of the work of a merge, and only reads
 * the result, so any number of threads can do it ahead of their inputs' turns. */
#ifndef PPU_PROFILE_MATCH_H
#define PPU_PROFILE_MATCH_H

#include "profile/keys.h"

#include <pthread.h>

#define PPU_UNMATCHED UINT32_MAX

/* A match gives for each entry the id of the equal one in `target`, or PPU_UNMATCHED. That means
 * only "not known": the target may have one all the same. Release it with free(). */
struct ppu_match {
    const struct ppu_profile *target;
    uint32_t *strings, *mappings, *functions, *locations, *label_sets, *samples;
    uint32_t ids[];
};

/* Returns a match of only the blanks that mean "none", or NULL when out of memory. */
struct ppu_match *ppu_match_new(const struct ppu_profile *profile, const struct ppu_profile *target)
    PPU_MUST_CHECK;
/* Sets profile->match for ppu_profile_move_samples, unless memory is short. The profile's stacks
 * must lie in the order of their samples. The target may grow meanwhile under the write side of
 * `lock`, since this holds the read side only in short turns. */
void ppu_profile_match(struct ppu_profile *profile, const struct ppu_profile *target,
                       pthread_rwlock_t *lock);

/* Puts a location of `profile` into the target's ids and addresses, and returns its hash there. Its
 * lines go to `pool`, from `first_line` on. */
static inline uint64_t ppu_match_location(const struct ppu_match *match,
                                          const struct ppu_profile *profile, size_t id,
                                          struct ppu_line *pool, size_t first_line,
                                          struct ppu_location *translated)
{
    struct ppu_location location = profile->locations.items[id];
    const struct ppu_line *own = profile->lines.items + location.first_line;
    location.address -= profile->mappings.items[location.mapping].start;
    location.mapping = match->mappings[location.mapping];
    if (location.mapping != PPU_UNMATCHED) {
        location.address += match->target->mappings.items[location.mapping].start;
    }
    location.first_line = (uint32_t)first_line;
    *translated = location;
    uint64_t hash = ppu_location_hash_start(&location);
    for (size_t i = 0; i < location.line_count; i++) {
        struct ppu_line line = own[i];
        line.function = match->functions[line.function];
        pool[first_line + i] = line;
        hash = ppu_location_hash_line(hash, line);
    }
    return hash;
}

static inline void ppu_match_frames(const struct ppu_match *match, const uint32_t *frames,
                                    size_t depth, uint32_t *translated)
{
    const uint32_t *locations = match->locations;
#pragma GCC unroll 8
    for (size_t i = 0; i < depth; i++) {
        translated[i] = locations[frames[i]];
    }
}

#endif
