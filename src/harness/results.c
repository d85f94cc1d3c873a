#include "harness/results.h"

#include <math.h>

void ppu_results_free(struct ppu_results *results)
{
    free(results->all.items);
    ppu_map_free(&results->criterion.positions);
    ppu_arena_free(&results->texts);
    *results = (struct ppu_results){0};
}

struct ppu_result *ppu_results_add(struct ppu_results *results, struct ppu_bytes package,
                                   struct ppu_bytes name, struct ppu_bytes function)
{
    struct ppu_result result = {.package = ppu_arena_copy(&results->texts, package),
                                .name = ppu_arena_copy(&results->texts, name),
                                .function = ppu_arena_copy(&results->texts, function)};
    for (size_t i = 0; i < PPU_METRIC_COUNT; i++) {
        result.values[i] = NAN;
    }
    return result.package && result.name && result.function && PPU_PUSH(results->all, result)
               ? &results->all.items[results->all.count - 1]
               : NULL;
}
