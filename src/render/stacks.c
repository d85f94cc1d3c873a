#include "render/stacks.h"

void ppu_stacks_free(struct ppu_stacks *stacks)
{
    ppu_symbols_free(&stacks->symbols);
    free(stacks->sites.items);
    free(stacks->site_ids);
    free(stacks->frames.items);
    free(stacks->rows.items);
}

struct occurrence {
    struct ppu_site site;
    size_t at; /* In the symbols' `ids`. */
};

static struct ppu_site site_of(const struct ppu_profile *profile, uint32_t location, size_t inlined)
{
    if (inlined < profile->locations.items[location].line_count) {
        struct ppu_line line = ppu_location_lines(profile, location)[inlined];
        const struct ppu_function *function = &profile->functions.items[line.function];
        if (profile->strings.items[ppu_function_shown_name(function)].size) {
            return (struct ppu_site){.file = function->file, .line = line.line};
        }
    }
    return (struct ppu_site){.address = profile->locations.items[location].address};
}

static int compare_occurrences(const void *left, const void *right)
{
    const struct ppu_site *a = &((const struct occurrence *)left)->site;
    const struct ppu_site *b = &((const struct occurrence *)right)->site;
    int order = PPU_COMPARE(a->symbol, b->symbol);
    order = order ? order : PPU_COMPARE(a->file, b->file);
    order = order ? order : PPU_COMPARE(a->line, b->line);
    return order ? order : PPU_COMPARE(a->address, b->address);
}

/* Fills `sites` and `site_ids`. */
static ppu_status collect_sites(struct ppu_stacks *stacks, const struct ppu_profile *profile,
                                struct ppu_error *err)
{
    const struct ppu_symbols *symbols = &stacks->symbols;
    size_t count = symbols->ids.count;
    PPU_AUTO_FREE struct occurrence *all = ppu_calloc(count, sizeof *all);
    stacks->site_ids = ppu_calloc(count, sizeof *stacks->site_ids);
    if (!all || !stacks->site_ids) {
        return ppu_out_of_memory(err);
    }
    for (uint32_t location = 0; location < profile->locations.count; location++) {
        size_t first = symbols->first_id[location];
        for (size_t at = first; at < symbols->first_id[location + 1]; at++) {
            all[at] = (struct occurrence){site_of(profile, location, at - first), at};
            all[at].site.symbol = symbols->ids.items[at];
        }
    }
    qsort(all, count, sizeof *all, compare_occurrences);
    for (size_t i = 0; i < count; i++) {
        bool is_new = i == 0 || compare_occurrences(&all[i - 1], &all[i]) != 0;
        if (is_new && !PPU_PUSH(stacks->sites, all[i].site)) {
            return ppu_out_of_memory(err);
        }
        stacks->site_ids[all[i].at] = (uint32_t)stacks->sites.count - 1;
    }
    return PPU_OK;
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
        PPU_TRY(collect_sites(stacks, profile, err));
    }
    const uint32_t *ids = by_site ? stacks->site_ids : symbols->ids.items;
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
