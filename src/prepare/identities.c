/* An id is a fingerprint of the content and of a number, which counts equal contents from 1. */
#include "prepare/identities.h"

#include "base/clock.h"
#include "base/file.h"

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
    const char *base = ppu_path_base(input->name);
    base = strchr(base, ':') ? strrchr(base, ':') + 1 : base; /* ARCHIVE:MEMBER */
    uint64_t key = ppu_hash_pair(key_of(&input->series, input->id), input->evidence.instance);
    key = ppu_hash_pair(ppu_hash_bytes(base, strlen(base), key),
                        (uint64_t)(file_time_nanos / PPU_SECOND));
    uint32_t own = 0, others = 0;
    ppu_map_get(&identities->unpaired, ppu_hash_pair(key, is_member), &own);
    ppu_map_get(&identities->unpaired, ppu_hash_pair(key, !is_member), &others);
    *is_copy = others > 0;
    return ppu_map_put(&identities->unpaired, ppu_hash_pair(key, is_member != *is_copy),
                       *is_copy ? others - 1 : own + 1)
               ? PPU_OK
               : ppu_out_of_memory(err);
}

ppu_status ppu_identities_take(struct ppu_identities *identities, const struct ppu_series *series,
                               bool is_unique, uint64_t *id, bool *is_copy, struct ppu_error *err)
{
    uint64_t content = *id;
    uint32_t number = 0;
    ppu_map_get(&identities->last_numbers, key_of(series, content), &number);
    do {
        *id = ppu_fingerprint_number(++number, content);
        *is_copy = ppu_map_has(&identities->taken, key_of(series, *id));
    } while (*is_copy && !is_unique);
    if (number > 1 && !ppu_map_put(&identities->last_numbers, key_of(series, content), number)) {
        return ppu_out_of_memory(err);
    }
    return ppu_identities_reserve(identities, series, *id, err);
}
