#include "symbolize/ranges.h"

static int outermost_first(const void *left, const void *right)
{
    const struct ppu_range *a = left, *b = right;
    if (a->low != b->low) {
        return PPU_COMPARE(a->low, b->low);
    }
    return a->high != b->high ? PPU_COMPARE(b->high, a->high) : PPU_COMPARE(a->id, b->id);
}

/* Walks outwards from the last of the first `count` ranges. */
static uint32_t first_reaching(const struct ppu_ranges *ranges, size_t count, uint64_t address)
{
    uint32_t at = count ? (uint32_t)(count - 1) : PPU_NO_ID;
    while (at != PPU_NO_ID && ranges->items[at].high <= address) {
        at = ranges->items[at].enclosing;
    }
    return at;
}

void ppu_ranges_sort(struct ppu_ranges *ranges)
{
    PPU_SORT(*ranges, outermost_first);
    for (size_t i = 0; i < ranges->count; i++) {
        ranges->items[i].enclosing = first_reaching(ranges, i, ranges->items[i].low);
    }
}

uint32_t ppu_ranges_find(const struct ppu_ranges *ranges, uint64_t address)
{
    size_t begin = 0;
    for (size_t end = ranges->count; begin < end;) {
        size_t middle = begin + (end - begin) / 2;
        if (ranges->items[middle].low <= address) {
            begin = middle + 1;
        } else {
            end = middle;
        }
    }
    uint32_t at = first_reaching(ranges, begin, address);
    return at == PPU_NO_ID ? PPU_NO_ID : ranges->items[at].id;
}
