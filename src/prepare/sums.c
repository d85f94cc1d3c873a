#include "prepare/sums.h"

void ppu_finished_list_free(struct ppu_finished_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        ppu_finished_free(&list->items[i]);
    }
    free(list->items);
    *list = (struct ppu_finished_list){0};
}

ppu_status ppu_finished_list_add(struct ppu_finished_list *list, struct ppu_finished *finished,
                                 struct ppu_error *err)
{
    if (!PPU_PUSH(*list, *finished)) {
        return ppu_out_of_memory(err);
    }
    *finished = (struct ppu_finished){0};
    return PPU_OK;
}

ppu_status ppu_sum_add(struct ppu_sum *sum, struct ppu_finished *part,
                       const struct ppu_notes *notes, struct ppu_error *err)
{
    struct ppu_finished *head = &sum->head;
    bool is_first = sum->merge.result == NULL;
    PPU_TRY(ppu_merge_add(&sum->merge, part->profile, part->sources.items[0], notes, err));
    if (is_first) {
        *head = (struct ppu_finished){.series = part->series,
                                      .order = part->order,
                                      .guess = part->guess,
                                      .format = part->format,
                                      .earlier_delivery = part->earlier_delivery,
                                      .chain = part->chain};
    } else if (part->inputs.count) {
        PPU_TRY(ppu_digest_extend(&head->chain, ppu_digest_bytes(&part->chain), err));
    }
    head->gives_allocations |= part->gives_allocations;
    return ppu_finished_add_origins(head, part, err);
}

ppu_status ppu_sum_take(struct ppu_sum *sum, bool mean, struct ppu_finished *merged,
                        struct ppu_error *err)
{
    size_t count = sum->merge.input_count;
    *merged = sum->head;
    sum->head = (struct ppu_finished){0};
    merged->profile = PPU_TAKE(sum->merge.result);
    ppu_merge_free(&sum->merge);
    ppu_profile_forget_indexes(merged->profile);
    for (size_t i = 0; mean && count > 1 && i < merged->profile->column_count; i++) {
        ppu_column_scale(merged->profile, i, 1.0L / (long double)count);
    }
    merged->profile->duration_nanos /= mean ? (int64_t)count : 1;
    return ppu_profile_check(merged->profile, err);
}

void ppu_sum_free(struct ppu_sum *sum)
{
    ppu_finished_free(&sum->head);
    ppu_merge_free(&sum->merge);
}

static uint64_t type_key(const struct ppu_series *series)
{
    return ppu_hash_pair((uintptr_t)series->deployment, series->type);
}

static uint64_t sum_key(const struct ppu_sums *sums, const struct ppu_finished *part)
{
    bool is_apart = sums->keeps_allocations_apart && part->gives_allocations;
    return ppu_hash_pair(ppu_series_hash(&part->series) + is_apart, part->earlier_delivery);
}

void ppu_sums_match(const struct ppu_sums *sums, pthread_rwlock_t *lock, struct ppu_finished *part)
{
    uint32_t position;
    pthread_rwlock_rdlock(lock);
    const struct ppu_profile *result = ppu_map_get(&sums->positions, sum_key(sums, part), &position)
                                           ? sums->items[position]->merge.result
                                           : NULL;
    pthread_rwlock_unlock(lock);
    if (result) {
        ppu_profile_match(part->profile, result, lock);
    }
}

/* Adds an empty sum if there is none. NULL when out of memory. */
static struct ppu_sum *sum_for(struct ppu_sums *sums, const struct ppu_finished *part)
{
    uint64_t key = sum_key(sums, part);
    uint32_t position;
    if (ppu_map_get(&sums->positions, key, &position)) {
        return sums->items[position];
    }
    PPU_AUTO_FREE struct ppu_sum *sum = ppu_calloc(1, sizeof *sum);
    if (!sum || !PPU_RESERVE(*sums, 1) ||
        !ppu_map_put(&sums->positions, key, (uint32_t)sums->count)) {
        return NULL;
    }
    return sums->items[sums->count++] = PPU_TAKE(sum);
}

ppu_status ppu_sums_add(struct ppu_sums *sums, struct ppu_finished *part,
                        const struct ppu_notes *notes, struct ppu_error *err)
{
    struct ppu_sum *sum = sum_for(sums, part);
    if (!sum) {
        return ppu_out_of_memory(err);
    }
    ppu_status status = ppu_sum_add(sum, part, notes, err);
    /* A half-added input has spoiled the sum, so this must not be passed over. */
    bool is_spoiled = !sum->merge.result || sum->merge.result->fault;
    return status != PPU_OK && status != PPU_NO_MEMORY && is_spoiled ? err->status = PPU_FAILED
                                                                     : status;
}

ppu_status ppu_variants_settle(struct ppu_series *(*series_at)(void *list, size_t index),
                               void *list, size_t count, struct ppu_error *err)
{
    PPU_AUTO(ppu_map_free) struct ppu_map known = {0};
    for (size_t i = 0; i < count; i++) {
        const struct ppu_series *series = series_at(list, i);
        uint32_t variants = 0;
        ppu_map_get(&known, type_key(series), &variants);
        if (series->variant &&
            !ppu_map_put(&known, type_key(series), variants | 1u << series->variant)) {
            return ppu_out_of_memory(err);
        }
    }
    for (size_t i = 0; i < count; i++) {
        struct ppu_series *series = series_at(list, i);
        uint32_t variants = 0;
        if (ppu_map_get(&known, type_key(series), &variants) && __builtin_popcount(variants) == 1) {
            series->variant = (enum ppu_variant)__builtin_ctz(variants);
        }
    }
    return PPU_OK;
}

static struct ppu_series *series_of_sum(void *sums, size_t index)
{
    return &((struct ppu_sums *)sums)->items[index]->head.series;
}

static ppu_status join(struct ppu_sum *sum, struct ppu_sum *other, const struct ppu_notes *notes,
                       struct ppu_error *err)
{
    size_t input_count = sum->merge.input_count + other->merge.input_count;
    PPU_AUTO(ppu_finished_free) struct ppu_finished part = {0};
    PPU_TRY(ppu_sum_take(other, false, &part, err));
    PPU_TRY(ppu_sum_add(sum, &part, notes, err));
    sum->merge.input_count = input_count;
    return PPU_OK;
}

ppu_status ppu_sums_close(struct ppu_sums *sums, const struct ppu_notes *notes,
                          struct ppu_error *err)
{
    PPU_TRY(ppu_variants_settle(series_of_sum, sums, sums->count, err));
    /* A sum whose variant has changed now finds the one that had it all along. */
    for (size_t i = 0; i < sums->count; i++) {
        struct ppu_sum *sum = sums->items[i];
        struct ppu_sum *known = sum_for(sums, &sum->head);
        PPU_TRY(!known         ? ppu_out_of_memory(err)
                : known != sum ? join(known, sum, notes, err)
                               : PPU_OK);
    }
    size_t kept = 0;
    for (size_t i = 0; i < sums->count; i++) {
        if (sums->items[i]->merge.result) {
            sums->items[kept++] = sums->items[i];
        } else {
            free(sums->items[i]);
        }
    }
    sums->count = kept;
    return PPU_OK;
}

void ppu_sums_free(struct ppu_sums *sums)
{
    for (size_t i = 0; i < sums->count; i++) {
        ppu_sum_free(sums->items[i]);
        free(sums->items[i]);
    }
    free(sums->items);
    ppu_map_free(&sums->positions);
    *sums = (struct ppu_sums){0};
}
