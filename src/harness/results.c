#include "harness/results.h"

#include "base/text.h"

#include <math.h>

void ppu_results_free(struct ppu_results *results)
{
    free(results->all.items);
    ppu_arena_free(&results->texts);
    *results = (struct ppu_results){0};
}

struct ppu_result *ppu_results_add(struct ppu_results *results, struct ppu_bytes package,
                                   struct ppu_bytes name, struct ppu_bytes function)
{
    struct ppu_result result = {.package = ppu_arena_copy(&results->texts, package),
                                .name = ppu_arena_copy(&results->texts, name),
                                .function = ppu_arena_copy(&results->texts, function)};
    for (size_t i = 0; i < PPU_NO_METRIC; i++) {
        result.values[i] = NAN;
    }
    return result.package && result.name && result.function && PPU_PUSH(results->all, result)
               ? &results->all.items[results->all.count - 1]
               : NULL;
}

ppu_status ppu_results_read(struct ppu_results *results, struct ppu_bytes text,
                            struct ppu_error *err)
{
    PPU_AUTO_BUFFER decoded = {0};
    bool is_whole = ppu_text_decode(&text, &decoded);
    PPU_TRY(ppu_buffer_check(&decoded, err));
    return is_whole ? ppu_results_read_go(results, text, err)
                    : ppu_fail(err, PPU_FAILED, NULL, "its UTF-16 is damaged");
}
