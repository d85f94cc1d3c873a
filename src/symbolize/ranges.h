/* Address ranges that may nest or overlap. Push them, sort once, then look up. */
#ifndef PPU_SYMBOLIZE_RANGES_H
#define PPU_SYMBOLIZE_RANGES_H

#include "base/alloc.h"

#include <stdint.h>

#define PPU_NO_ID UINT32_MAX

struct ppu_range {
    uint64_t low, high;
    uint32_t id;
    uint32_t enclosing; /* The nearest earlier range that may reach past `low`. */
};

PPU_NAMED_ARRAY(ppu_ranges, struct ppu_range);

void ppu_ranges_sort(struct ppu_ranges *ranges);
/* The id of the innermost range with `address`, the highest id among equals, or PPU_NO_ID. */
uint32_t ppu_ranges_find(const struct ppu_ranges *ranges, uint64_t address);

#endif
