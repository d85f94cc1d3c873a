#include "render/stacks.h"

void ppu_stacks_free(struct ppu_stacks *stacks)
{
    ppu_symbols_free(&stacks->symbols);
    ppu_sites_free(&stacks->sites);
    free(stacks->frames.items);
    free(stacks->rows.items);
}

static size_t count_shared(const uint32_t *frames, const struct ppu_stack *a,
                           const struct ppu_stack *b)
{
    size_t count = 0;
    while (count < a->depth && count < b->depth &&
           frames[a->first + count] == frames[b->first + count]) {
        count++;
    }
    return count;
}

/* A stack goes after those that extend it, which puts a function's own weight on its right. */
static int compare_stacks(const void *left, const void *right, void *context)
{
    const uint32_t *frames = context;
    const struct ppu_stack *a = left, *b = right;
    size_t shared = count_shared(frames, a, b);
    if (shared < a->depth && shared < b->depth) {
        return frames[a->first + shared] < frames[b->first + shared] ? -1 : 1;
    }
    return a->depth != b->depth ? PPU_COMPARE(b->depth, a->depth)
                                : PPU_COMPARE(a->sample, b->sample);
}

static bool add_stack(struct ppu_stacks *stacks, const struct ppu_profile *profile, size_t sample,
                      const uint32_t *ids)
{
    const size_t *first_id = stacks->symbols.first_id;
    struct ppu_stack row = {.sample = sample, .first = stacks->frames.count};
    for (size_t i = profile->samples.items[sample].depth; i-- > 0;) {
        uint32_t location = ppu_sample_frames(profile, sample)[i];
        for (size_t at = first_id[location + 1]; at-- > first_id[location];) {
            if (!PPU_PUSH(stacks->frames, ids[at])) {
                return false;
            }
        }
    }
    row.depth = stacks->frames.count - row.first;
    return PPU_PUSH(stacks->rows, row);
}

ppu_status ppu_stacks_collect(struct ppu_stacks *stacks, const struct ppu_profile *profile,
                              enum ppu_stack_frames kind, struct ppu_error *err)
{
    struct ppu_symbols *symbols = &stacks->symbols;
    bool by_site = kind == PPU_FRAMES_ARE_SITES;
    PPU_TRY(ppu_symbols_collect(symbols, profile,
                                by_site ? PPU_ADDRESSES_BY_FILE : PPU_ADDRESSES_APART, err));
    if (by_site) {
        PPU_TRY(ppu_sites_collect(&stacks->sites, symbols, profile, err));
    }
    const uint32_t *ids = by_site ? stacks->sites.ids : symbols->ids.items;
    for (size_t sample = 0; sample < profile->samples.count; sample++) {
        if (!ppu_sample_is_zero(profile, sample) && !add_stack(stacks, profile, sample, ids)) {
            return ppu_out_of_memory(err);
        }
    }
    struct ppu_stack *rows = stacks->rows.items;
    if (stacks->rows.count) {
        qsort_r(rows, stacks->rows.count, sizeof *rows, compare_stacks, stacks->frames.items);
    }
    for (size_t i = 1; i < stacks->rows.count; i++) {
        rows[i].shared = count_shared(stacks->frames.items, &rows[i - 1], &rows[i]);
    }
    return PPU_OK;
}
