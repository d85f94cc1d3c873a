#include "profile/finished.h"

#include <stdio.h>

struct ppu_sources_text ppu_sources_text(const struct ppu_source_names *sources)
{
    enum { LONGEST_NAME = 200 };
    struct ppu_sources_text out = {{0}};
    if (sources->count == 0) {
        return out;
    }
    /* The end of a long path says more than its start. */
    size_t cut = PPU_MAX(strlen(sources->items[0]), (size_t)LONGEST_NAME) - LONGEST_NAME;
    int size =
        snprintf(out.text, sizeof out.text, "%s%s", cut ? "..." : "", sources->items[0] + cut);
    if (sources->count > 1) {
        snprintf(out.text + size, sizeof out.text - (size_t)size, " and %zu more",
                 sources->count - 1);
    }
    return out;
}

void ppu_finished_free(struct ppu_finished *finished)
{
    ppu_profile_free(finished->profile);
    free(finished->sources.items);
    free(finished->inputs.items);
    ppu_buffer_free(&finished->product);
    *finished = (struct ppu_finished){0};
}

void ppu_finished_list_free(struct ppu_finished_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        ppu_finished_free(&list->items[i]);
    }
    free(list->items);
    *list = (struct ppu_finished_list){0};
}

ppu_status ppu_finished_list_add(void *list, struct ppu_finished *finished, struct ppu_error *err)
{
    if (!PPU_PUSH(*(struct ppu_finished_list *)list, *finished)) {
        return ppu_out_of_memory(err);
    }
    *finished = (struct ppu_finished){0};
    return PPU_OK;
}
