/* Lists and sums of results. */
#include "pipeline/stages.h"

void ppu_result_free(struct ppu_result *result)
{
    ppu_profile_free(result->profile);
    free(result->sources.items);
    ppu_buffer_free(&result->product);
    *result = (struct ppu_result){0};
}

void ppu_results_free(struct ppu_results *results)
{
    for (size_t i = 0; i < results->count; i++) {
        ppu_result_free(&results->items[i]);
    }
    free(results->items);
    *results = (struct ppu_results){0};
}

ppu_status ppu_results_add(struct ppu_results *results, struct ppu_result *result,
                           struct ppu_error *err)
{
    if (!PPU_PUSH(*results, *result)) {
        return ppu_out_of_memory(err);
    }
    *result = (struct ppu_result){0};
    return PPU_OK;
}

ppu_status ppu_sum_add(struct ppu_sum *sum, struct ppu_result *result,
                       const struct ppu_notes *notes, struct ppu_error *err)
{
    static const struct ppu_digest none;
    struct ppu_result *head = &sum->head;
    if (!PPU_RESERVE(head->sources, result->sources.count)) {
        return ppu_out_of_memory(err);
    }
    bool is_first = sum->merge.result == NULL;
    PPU_TRY(ppu_merge_add(&sum->merge, result->profile, result->sources.items[0], notes, err));
    if (is_first) {
        *head = (struct ppu_result){.type = result->type,
                                    .variant = result->variant,
                                    .guess = result->guess,
                                    .format = result->format,
                                    .sources = head->sources,
                                    .order = result->order,
                                    .digest = result->digest};
    } else if (memcmp(&result->digest, &none, sizeof none) != 0) {
        PPU_TRY(ppu_digest_extend(&head->digest, ppu_digest_bytes(&result->digest), err));
    }
    for (size_t i = 0; i < result->sources.count; i++) {
        const char *name = result->sources.items[i];
        /* Appended profiles, and consecutive differences, share a source. */
        if (!head->sources.count || head->sources.items[head->sources.count - 1] != name) {
            head->sources.items[head->sources.count++] = name;
        }
    }
    return PPU_OK;
}

ppu_status ppu_sum_take(struct ppu_sum *sum, bool mean, struct ppu_result *result,
                        struct ppu_error *err)
{
    size_t count = sum->merge.input_count;
    *result = sum->head;
    sum->head = (struct ppu_result){0};
    result->profile = PPU_TAKE(sum->merge.result);
    ppu_merge_free(&sum->merge);
    ppu_profile_forget_indexes(result->profile);
    for (size_t i = 0; mean && count > 1 && i < result->profile->column_count; i++) {
        ppu_column_scale(result->profile, i, 1.0L / (long double)count);
    }
    result->profile->duration_nanos /= mean ? (int64_t)count : 1;
    return ppu_profile_check(result->profile, err);
}

void ppu_sum_free(struct ppu_sum *sum)
{
    ppu_result_free(&sum->head);
    ppu_merge_free(&sum->merge);
}

ppu_status ppu_sums_add(struct ppu_sums *sums, struct ppu_result *result,
                        const struct ppu_notes *notes, struct ppu_error *err)
{
    size_t i = 0;
    while (i < sums->count && (sums->items[i].head.type != result->type ||
                               sums->items[i].head.variant != result->variant)) {
        i++;
    }
    if (i == sums->count && !PPU_PUSH(*sums, (struct ppu_sum){0})) {
        return ppu_out_of_memory(err);
    }
    ppu_status status = ppu_sum_add(&sums->items[i], result, notes, err);
    /* A half-added input has spoiled the sum, so this must not be passed over. */
    const struct ppu_profile *sum = sums->items[i].merge.result;
    return status != PPU_OK && status != PPU_NO_MEMORY && (!sum || sum->fault)
               ? err->status = PPU_FAILED
               : status;
}

static struct ppu_sum *only_known_variant(struct ppu_sums *sums, enum ppu_type type)
{
    struct ppu_sum *found = NULL;
    for (size_t i = 0; i < sums->count; i++) {
        if (sums->items[i].head.type == type && sums->items[i].head.variant) {
            if (found) {
                return NULL;
            }
            found = &sums->items[i];
        }
    }
    return found;
}

ppu_status ppu_sums_settle(struct ppu_sums *sums, const struct ppu_notes *notes,
                           struct ppu_error *err)
{
    for (size_t i = sums->count; i-- > 0;) {
        struct ppu_sum *unknown = &sums->items[i];
        struct ppu_sum *known =
            unknown->head.variant ? NULL : only_known_variant(sums, unknown->head.type);
        if (!known) {
            continue;
        }
        size_t input_count = known->merge.input_count + unknown->merge.input_count;
        PPU_AUTO(ppu_result_free) struct ppu_result result = {0};
        PPU_TRY(ppu_sum_take(unknown, false, &result, err));
        PPU_TRY(ppu_sum_add(known, &result, notes, err));
        known->merge.input_count = input_count;
        memmove(unknown, unknown + 1, (--sums->count - i) * sizeof *unknown);
    }
    return PPU_OK;
}

void ppu_sums_free(struct ppu_sums *sums)
{
    for (size_t i = 0; i < sums->count; i++) {
        ppu_sum_free(&sums->items[i]);
    }
    free(sums->items);
    *sums = (struct ppu_sums){0};
}
