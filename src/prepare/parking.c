/* Profiles that wait in the spool. */
#include "prepare/preparation.h"
#include "profile/freeze.h"

ppu_status ppu_park(struct ppu_preparation *preparation, const struct ppu_finished *part,
                    const char *url, struct ppu_error *err)
{
    const struct ppu_profile *profile = part->profile;
    struct ppu_parked parked = {.series = part->series,
                                .name = part->sources.items[0],
                                .url = url,
                                .format = part->format,
                                .order = part->order,
                                .time_nanos = profile->time_nanos ? profile->time_nanos
                                                                  : profile->file_time_nanos,
                                .gives_allocations = part->gives_allocations,
                                .guess = part->guess,
                                .part_count = (uint32_t)part->inputs.count,
                                .earlier_delivery = part->earlier_delivery};
    parked.id = part->inputs.count ? part->inputs.items[0] : parked.id;
    PPU_TRY(ppu_spool_add(&preparation->parking, ppu_buffer_bytes(&part->product), &parked.extent,
                          err));
    return PPU_PUSH(preparation->parked, parked) ? PPU_OK : ppu_out_of_memory(err);
}

ppu_status ppu_parked_add_ids(const struct ppu_parked *parked, struct ppu_finished *to,
                              struct ppu_error *err)
{
    struct ppu_input_id id = parked->id;
    for (uint32_t i = 0; i < parked->part_count; i++, id.part++) {
        if (!PPU_PUSH(to->inputs, id)) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

ppu_status ppu_unpark(const struct ppu_preparation *preparation, const struct ppu_parked *parked,
                      struct ppu_finished *part, struct ppu_error *err)
{
    bool sorts = ppu_merging_sorts_by_time(&preparation->options->merging);
    *part = (struct ppu_finished){.series = parked->series,
                                  .guess = parked->guess,
                                  .gives_allocations = parked->gives_allocations,
                                  .format = parked->format,
                                  .order = sorts ? 0 : parked->order,
                                  .earlier_delivery = parked->earlier_delivery,
                                  .chain = parked->id.digest};
    for (uint32_t i = 1; i < parked->part_count; i++) {
        PPU_TRY(ppu_digest_extend(&part->chain, ppu_digest_bytes(&parked->id.digest), err));
    }
    PPU_AUTO_BUFFER frozen = {0};
    PPU_TRY(ppu_cancel_check(preparation->observer->cancel, err));
    PPU_TRY(ppu_parked_add_ids(parked, part, err));
    PPU_TRY(ppu_spool_read(&preparation->parking, parked->extent, &frozen, err));
    PPU_TRY(ppu_profile_thaw(ppu_buffer_bytes(&frozen), &part->profile, err));
    if (parked->url) {
        ppu_profile_set_source_url(part->profile, parked->url);
    }
    return PPU_PUSH(part->sources, parked->name) ? ppu_profile_check(part->profile, err)
                                                 : ppu_out_of_memory(err);
}
