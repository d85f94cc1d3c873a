#include "render/stacks.h"

void ppu_stacks_free(struct ppu_stacks *stacks)
{
    ppu_symbols_free(&stacks->symbols);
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
    if (a->depth != b->depth) {
        return a->depth > b->depth ? -1 : 1;
    }
    return (a->sample > b->sample) - (a->sample < b->sample);
}

ppu_status ppu_stacks_collect(struct ppu_stacks *stacks, const struct ppu_profile *profile,
                              struct ppu_error *err)
{
    struct ppu_symbols *symbols = &stacks->symbols;
    PPU_TRY(ppu_symbols_collect(symbols, profile, PPU_ADDRESSES_APART, err));
    for (size_t sample = 0; sample < profile->samples.count; sample++) {
        if (ppu_sample_is_zero(profile, sample)) {
            continue;
        }
        PPU_TRY(ppu_symbols_spell_out(symbols, profile, sample, err));
        struct ppu_stack row = {
            .sample = sample, .first = stacks->frames.count, .depth = symbols->stack.count};
        if (!PPU_RESERVE(stacks->frames, row.depth + 1) || !PPU_PUSH(stacks->rows, row)) {
            return ppu_out_of_memory(err);
        }
        for (size_t i = row.depth; i-- > 0;) {
            stacks->frames.items[stacks->frames.count++] = symbols->stack.items[i];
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
