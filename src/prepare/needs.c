/* Tells the journal what came of each object of a bucket, so that a rerun can leave it there once
 * all of that has arrived. An object is read again if anything in it failed, or is needed for more
 * than its own upload, as a binary is, or the snapshot that a counter will go on from. */
#include "prepare/preparation.h"

ppu_status ppu_add_object_need(struct ppu_preparation *preparation, struct ppu_object_need need,
                               struct ppu_error *err)
{
    return !need.object || PPU_PUSH(preparation->needs, need) ? PPU_OK : ppu_out_of_memory(err);
}

ppu_status ppu_fetch_object_again(struct ppu_preparation *preparation, uint64_t object,
                                  struct ppu_error *err)
{
    return !object || ppu_map_put(&preparation->objects_to_fetch_again, object, 1)
               ? PPU_OK
               : ppu_out_of_memory(err);
}

static ppu_status add_contributions(struct ppu_preparation *preparation,
                                    const struct ppu_contributions *contributions,
                                    struct ppu_error *err)
{
    for (size_t i = 0; i < contributions->count; i++) {
        const struct ppu_contribution *contribution = &contributions->items[i];
        if (!contribution->is_listed) {
            continue;
        }
        struct ppu_object_need need = {contribution->input->object, contribution->key.series,
                                       contribution->input->id};
        need.series.type = contribution->type;
        PPU_TRY(ppu_add_object_need(preparation, need, err));
        /* Until a step has arrived, it needs the snapshot before it too. */
        need.object = contribution->previous ? contribution->previous->object : 0;
        PPU_TRY(ppu_add_object_need(preparation, need, err));
    }
    for (size_t i = 0; i < preparation->inputs.count; i++) {
        const struct ppu_input *input = &preparation->inputs.items[i];
        if (input->is_needed_again) {
            PPU_TRY(ppu_fetch_object_again(preparation, input->object, err));
        }
    }
    return PPU_OK;
}

static int compare_needs(const void *left, const void *right)
{
    const struct ppu_object_need *a = left;
    const struct ppu_object_need *b = right;
    int order = PPU_COMPARE(a->object, b->object);
    order = order ? order : PPU_COMPARE(a->id, b->id);
    return order ? order : PPU_COMPARE(a->series.type, b->series.type);
}

ppu_status ppu_record_needs(struct ppu_preparation *preparation,
                            const struct ppu_contributions *contributions, struct ppu_error *err)
{
    PPU_TRY(add_contributions(preparation, contributions, err));
    struct ppu_object_need *needs = preparation->needs.items;
    size_t count = preparation->needs.count;
    PPU_SORT(preparation->needs, compare_needs);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && needs[end].object == needs[start].object) {
            end++;
        }
        if (!ppu_map_has(&preparation->objects_to_fetch_again, needs[start].object)) {
            PPU_TRY(
                ppu_journal_add_object(preparation->job->journal, needs + start, end - start, err));
        }
    }
    return PPU_OK;
}
