/* Decides under which service, at what time and in what order each upload goes. An upload that an
 * earlier run began keeps the service and time that it had then. Nothing is sent here. */
#include "deliver/steps.h"

static int compare_by_order(const void *left, const void *right)
{
    const struct ppu_upload *a = left;
    const struct ppu_upload *b = right;
    int order = PPU_COMPARE(a->order, b->order);
    order = order ? order : PPU_COMPARE(a->extent.offset, b->extent.offset);
    return order ? order : ppu_series_compare(&a->series, &b->series);
}

static int compare_by_time(const void *left, const void *right)
{
    const struct ppu_upload *a = left;
    const struct ppu_upload *b = right;
    int order = PPU_COMPARE(a->time_nanos, b->time_nanos);
    return order ? order : compare_by_order(a, b);
}

static ppu_status move_to_variant_service(struct ppu_uploads *uploads, struct ppu_upload *upload,
                                          struct ppu_error *err)
{
    struct ppu_deployment apart = *upload->deployment;
    PPU_AUTO_FREE char *service =
        ppu_format("%s-%s", apart.service, ppu_variant_name(upload->series.variant));
    if (!service) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(ppu_service_check(service, err));
    apart.service = service;
    return ppu_upload_set_deployment(uploads, upload, &apart, err);
}

static const uint32_t variants_of_type[PPU_TYPE_COUNT] = {
    [PPU_TYPE_CONTENTION] = 1u << PPU_VARIANT_MUTEX | 1u << PPU_VARIANT_BLOCK,
    [PPU_TYPE_THREADS] = 1u << PPU_VARIANT_GOROUTINE | 1u << PPU_VARIANT_THREADCREATE |
                         1u << PPU_VARIANT_GOROUTINE_LEAK};

static void tell_of_variants(const struct ppu_notes *notes, const char *service, uint32_t variants)
{
    enum ppu_variant first = (enum ppu_variant)__builtin_ctz(variants);
    enum ppu_variant second = (enum ppu_variant)__builtin_ctz(variants & (variants - 1));
    ppu_note(notes,
             "%s and %s profiles must not be added up, so they go to the services %s-%s and %s-%s",
             ppu_variant_name(first), ppu_variant_name(second), service, ppu_variant_name(first),
             service, ppu_variant_name(second));
}

/* Where a deployment has several variants of a type, such as mutex and block, each gets its own
 * service. An upload stays where an earlier run began it, even if that run had other variants. */
static ppu_status split_variants(struct ppu_batch *batch, struct ppu_error *err)
{
    struct ppu_uploads *uploads = batch->uploads;
    PPU_AUTO(ppu_map_free) struct ppu_map seen = {0};
    for (size_t i = 0; i < uploads->count; i++) {
        const struct ppu_series *series = &uploads->items[i].series;
        uint32_t variants = batch->expected_variants;
        ppu_map_get(&seen, (uintptr_t)series->deployment, &variants);
        if (!ppu_map_put(&seen, (uintptr_t)series->deployment, variants | 1u << series->variant)) {
            return ppu_out_of_memory(err);
        }
    }
    bool has_told[PPU_TYPE_COUNT] = {false};
    for (size_t i = 0; i < uploads->count; i++) {
        struct ppu_upload *upload = &uploads->items[i];
        uint32_t rivals = ppu_map_value(&seen, (uintptr_t)upload->series.deployment);
        rivals &= upload->series.variant ? variants_of_type[upload->series.type] : 0;
        if (__builtin_popcount(rivals) > 1 && !upload->is_resumed) {
            if (!has_told[upload->series.type] && !upload->stays_local) {
                tell_of_variants(&batch->destination->observer->notes, upload->deployment->service,
                                 rivals);
            }
            upload->is_set_apart = has_told[upload->series.type] = true;
        }
        if (upload->is_set_apart && upload->series.variant) {
            PPU_TRY(move_to_variant_service(uploads, upload, err));
        }
    }
    return PPU_OK;
}

static bool is_dispensable(const struct ppu_upload *upload)
{
    return upload->is_empty && !upload->is_resumed && !upload->stays_local;
}

/* An empty profile spends quota and shows nothing. Alone it is sent all the same, since the user
 * asked for exactly that. An empty capture still goes to the local sinks, which expect its file. */
static void leave_out_empty_profiles(struct ppu_batch *batch)
{
    const struct ppu_notes *notes = &batch->destination->observer->notes;
    struct ppu_uploads *uploads = batch->uploads;
    struct ppu_sources_text first = {{0}};
    size_t empty = 0;
    for (size_t i = 0; i < uploads->count; i++) {
        if (is_dispensable(&uploads->items[i]) && empty++ == 0) {
            first = ppu_sources_text(&uploads->items[i].sources);
        }
    }
    if (empty == uploads->count) {
        ppu_warn_of(notes, PPU_FLAW_EMPTY, "%s: the profile is empty: it has no samples",
                    first.text);
        return;
    }
    size_t kept = 0;
    for (size_t i = 0; i < uploads->count; i++) {
        struct ppu_upload *upload = &uploads->items[i];
        if (is_dispensable(upload) && !upload->capture_name) {
            ppu_upload_free(upload);
        } else {
            upload->stays_local |= is_dispensable(upload);
            uploads->items[kept++] = *upload;
        }
    }
    uploads->count = kept;
    if (empty) {
        ppu_note(notes, "left out %zu empty profile(s), such as that of %s", empty, first.text);
    }
}

static ppu_status warn_of_too_many(const struct ppu_batch *batch, struct ppu_error *err)
{
    PPU_AUTO(ppu_map_free) struct ppu_map counts = {0};
    uint32_t most[PPU_TYPE_COUNT] = {0};
    for (size_t i = 0; i < batch->uploads->count; i++) {
        const struct ppu_upload *upload = &batch->uploads->items[i];
        uint64_t key = ppu_hash_pair((uintptr_t)upload->deployment, upload->series.type);
        uint32_t count = ppu_map_value(&counts, key);
        count += upload->state == PPU_UPLOAD_NOT_SENT && !upload->stays_local;
        most[upload->series.type] = PPU_MAX(most[upload->series.type], count);
        if (!ppu_map_put(&counts, key, count)) {
            return ppu_out_of_memory(err);
        }
    }
    for (size_t type = 0; type < PPU_TYPE_COUNT; type++) {
        if (most[type] > PPU_MOST_PROFILES_DRAWN) {
            ppu_warn(
                &batch->destination->observer->notes,
                "this run sends %u %s profiles to one deployment, but the console draws at most "
                "%d, picked at random, and each spends daily quota; -merge_window, or a longer "
                "one, sends fewer",
                most[type], ppu_type_name((enum ppu_type)type), PPU_MOST_PROFILES_DRAWN);
        }
    }
    return PPU_OK;
}

ppu_status ppu_batch_plan(struct ppu_batch *batch, struct ppu_error *err)
{
    const struct ppu_destination *destination = batch->destination;
    if (batch->uploads->count == 0) {
        return PPU_OK;
    }
    PPU_SORT(*batch->uploads,
             destination->options->sorts_by_time ? compare_by_time : compare_by_order);
    PPU_TRY(ppu_batch_resume(batch, err));
    leave_out_empty_profiles(batch);
    if (!destination->options->keeps_deployment) {
        PPU_TRY(split_variants(batch, err));
    }
    PPU_TRY(ppu_batch_stamp(batch, err));
    PPU_SORT(*batch->uploads, compare_by_time);
    return warn_of_too_many(batch, err);
}
