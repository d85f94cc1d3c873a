#include "render/sites.h"

struct occurrence {
    struct ppu_site site;
    size_t at; /* In the symbols' `ids`. */
};

void ppu_sites_free(struct ppu_sites *sites)
{
    free(sites->table.items);
    free(sites->ids);
}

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
    if (a->symbol != b->symbol) {
        return PPU_COMPARE(a->symbol, b->symbol);
    }
    if (a->file != b->file) {
        return PPU_COMPARE(a->file, b->file);
    }
    return a->line != b->line ? PPU_COMPARE(a->line, b->line) : PPU_COMPARE(a->address, b->address);
}

ppu_status ppu_sites_collect(struct ppu_sites *sites, const struct ppu_symbols *symbols,
                             const struct ppu_profile *profile, struct ppu_error *err)
{
    size_t count = symbols->ids.count;
    PPU_AUTO_FREE struct occurrence *all = ppu_calloc(count, sizeof *all);
    sites->ids = ppu_calloc(count, sizeof *sites->ids);
    if (!all || !sites->ids) {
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
        if (is_new && !PPU_PUSH(sites->table, all[i].site)) {
            return ppu_out_of_memory(err);
        }
        sites->ids[all[i].at] = (uint32_t)sites->table.count - 1;
    }
    return PPU_OK;
}
