#include "profile/finished.h"

#include "profile/combine.h"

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

int ppu_series_compare(const struct ppu_series *a, const struct ppu_series *b)
{
    int order = ppu_deployment_compare(a->deployment, b->deployment);
    order = order ? order : PPU_COMPARE(a->type, b->type);
    return order ? order : PPU_COMPARE(a->variant, b->variant);
}

void ppu_finished_free(struct ppu_finished *finished)
{
    ppu_profile_free(finished->profile);
    free(finished->sources.items);
    free(finished->inputs.items);
    ppu_buffer_free(&finished->product);
    *finished = (struct ppu_finished){0};
}

ppu_status ppu_finished_add_origins(struct ppu_finished *to, const struct ppu_finished *from,
                                    struct ppu_error *err)
{
    if (!PPU_RESERVE(to->sources, from->sources.count) ||
        !PPU_RESERVE(to->inputs, from->inputs.count)) {
        return ppu_out_of_memory(err);
    }
    for (size_t i = 0; i < from->sources.count; i++) {
        /* Appended profiles, and consecutive differences, share a source. */
        if (!to->sources.count ||
            to->sources.items[to->sources.count - 1] != from->sources.items[i]) {
            to->sources.items[to->sources.count++] = from->sources.items[i];
        }
    }
    for (size_t i = 0; i < from->inputs.count; i++) {
        to->inputs.items[to->inputs.count++] = from->inputs.items[i];
    }
    return PPU_OK;
}

ppu_status ppu_finished_copy(const struct ppu_finished *finished, struct ppu_finished *copy,
                             struct ppu_error *err)
{
    *copy = *finished;
    copy->profile = NULL;
    copy->sources = (struct ppu_source_names){0};
    copy->inputs = (struct ppu_input_ids){0};
    copy->product = (struct ppu_buffer){0};
    PPU_TRY(ppu_finished_add_origins(copy, finished, err));
    return ppu_profile_copy(finished->profile, &copy->profile, err);
}
