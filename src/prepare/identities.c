/* Makes each id by hashing the content with a number, which counts equal contents from 1. */
#include "prepare/identities.h"

#include "base/clock.h"
#include "source/source.h"

void ppu_identities_free(struct ppu_identities *identities)
{
    ppu_map_free(&identities->taken);
    ppu_map_free(&identities->last_numbers);
    ppu_map_free(&identities->unpaired);
}

/* The variant is left out, since it may be settled only later. */
static uint64_t key_of(const struct ppu_series *series, uint64_t id)
{
    return ppu_hash_pair(ppu_hash_pair((uintptr_t)series->deployment, series->type), id);
}

ppu_status ppu_identities_reserve(struct ppu_identities *identities,
                                  const struct ppu_series *series, uint64_t id,
                                  struct ppu_error *err)
{
    return ppu_map_put(&identities->taken, key_of(series, id), 1) ? PPU_OK : ppu_out_of_memory(err);
}

ppu_status ppu_identities_pair_unpacked(struct ppu_identities *identities,
                                        const struct ppu_input *input, int64_t file_time_nanos,
                                        bool is_member, bool *is_copy, struct ppu_error *err)
{
    const char *base = ppu_source_base_name(input->name);
    uint64_t key = ppu_hash_pair(key_of(&input->series, input->id), input->evidence.instance);
    key = ppu_hash_pair(ppu_hash_cstring(base, key), (uint64_t)(file_time_nanos / PPU_SECOND));
    /* A copy uses up one of the other kind, and anything else waits for its counterpart. */
    *is_copy = ppu_map_value(&identities->unpaired, ppu_hash_pair(key, !is_member)) > 0;
    key = ppu_hash_pair(key, *is_copy ? !is_member : is_member);
    uint32_t count = ppu_map_value(&identities->unpaired, key);
    return ppu_map_put(&identities->unpaired, key, *is_copy ? count - 1 : count + 1)
               ? PPU_OK
               : ppu_out_of_memory(err);
}

ppu_status ppu_identities_take(struct ppu_identities *identities, const struct ppu_series *series,
                               bool is_unique, uint64_t *id, bool *is_copy, struct ppu_error *err)
{
    uint64_t content = *id;
    uint32_t number = ppu_map_value(&identities->last_numbers, key_of(series, content));
    do {
        *id = ppu_fingerprint_number(++number, content);
        *is_copy = ppu_map_has(&identities->taken, key_of(series, *id));
    } while (*is_copy && !is_unique);
    if (number > 1 && !ppu_map_put(&identities->last_numbers, key_of(series, content), number)) {
        return ppu_out_of_memory(err);
    }
    return ppu_identities_reserve(identities, series, *id, err);
}
