/* Decides under which service, at what time and in what order each upload goes. */
#include "pipeline/batch.h"
#include "profile/type.h"

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_by_order(const void *left, const void *right)
{
    const struct ppu_upload *a = left;
    const struct ppu_upload *b = right;
    int order = compare_numbers(a->order, b->order);
    return order ? order : compare_numbers(a->spot.offset, b->spot.offset);
}

static int compare_by_time(const void *left, const void *right)
{
    const struct ppu_upload *a = left;
    const struct ppu_upload *b = right;
    return a->time_nanos != b->time_nanos ? (a->time_nanos < b->time_nanos ? -1 : 1)
                                          : compare_by_order(a, b);
}

static void sort_uploads(struct ppu_report *report, int (*compare)(const void *, const void *))
{
    qsort(report->uploads.items, report->uploads.count, sizeof *report->uploads.items, compare);
}

/* An upload stays where an earlier run began it, even if that run had other variants beside it. */
static ppu_status is_set_apart(const struct ppu_batch *batch, const struct ppu_upload *upload,
                               bool run_has_both, bool *apart, struct ppu_error *err)
{
    enum ppu_begun begun = PPU_BEGUN_NOWHERE;
    if (batch->journal) {
        PPU_TRY(
            ppu_journal_find_service(batch->journal, batch->journal_project, upload, &begun, err));
    }
    *apart = begun ? begun == PPU_BEGUN_IN_VARIANT : run_has_both;
    return PPU_OK;
}

/* Where a run has both, such as mutex and block, each gets a service of its own. */
static ppu_status split_variants(struct ppu_batch *batch, enum ppu_variant first,
                                 enum ppu_variant second, struct ppu_error *err)
{
    struct ppu_report *report = batch->report;
    unsigned seen = 0;
    for (size_t i = 0; i < report->uploads.count; i++) {
        seen |= 1u << report->uploads.items[i].variant;
    }
    bool has_both = seen >> first & seen >> second & 1;
    if (!has_both && !batch->journal) {
        return PPU_OK;
    }
    const char *services[PPU_VARIANT_THREADCREATE + 1] = {0};
    for (unsigned variant = first; variant <= second; variant++) {
        PPU_AUTO_FREE char *service = ppu_format("%s-%s", batch->options->service,
                                                 ppu_variant_name((enum ppu_variant)variant));
        services[variant] = service ? ppu_report_keep(report, service) : NULL;
        PPU_TRY(services[variant] ? PPU_OK : ppu_out_of_memory(err));
        PPU_TRY(has_both ? ppu_service_check(service, err) : PPU_OK);
    }
    for (size_t i = 0; i < report->uploads.count; i++) {
        struct ppu_upload *upload = &report->uploads.items[i];
        bool apart = false;
        if (services[upload->variant]) {
            PPU_TRY(is_set_apart(batch, upload, has_both, &apart, err));
        }
        upload->service = apart ? services[upload->variant] : upload->service;
    }
    if (has_both) {
        ppu_note(&batch->observer->notes,
                 "%s and %s profiles must not be added up, so they go to the services %s and %s",
                 ppu_variant_name(first), ppu_variant_name(second), services[first],
                 services[second]);
    }
    return PPU_OK;
}

/* The service keys a profile by its time to the microsecond. */
static void stamp(struct ppu_batch *batch)
{
    bool keep_time = batch->options->keep_time;
    int64_t now = ppu_clock_now() / PPU_MICROSECOND * PPU_MICROSECOND;
    int64_t earliest_free = keep_time ? 0 : PPU_MAX(now, *batch->last_time + PPU_MICROSECOND);
    size_t moved = 0;
    for (size_t i = 0; i < batch->report->uploads.count; i++) {
        struct ppu_upload *upload = &batch->report->uploads.items[i];
        if (upload->sent_before) {
            continue;
        }
        int64_t time = keep_time ? PPU_MAX(upload->time_nanos, earliest_free) : earliest_free;
        while (batch->journal && ppu_journal_used_time(batch->journal, time)) {
            time += PPU_MICROSECOND;
        }
        moved += keep_time && time != upload->time_nanos;
        upload->time_nanos = time;
        earliest_free = (time / PPU_MICROSECOND + 1) * PPU_MICROSECOND;
        *batch->last_time = keep_time ? *batch->last_time : time;
    }
    if (moved) {
        ppu_note(&batch->observer->notes,
                 "moved the time of %zu profile(s) by microseconds to make it unique", moved);
    }
}

static void warn_of_crowds(const struct ppu_batch *batch)
{
    size_t counts[PPU_TYPE_HEAP_ALLOC + 1] = {0};
    for (size_t i = 0; i < batch->report->uploads.count; i++) {
        const struct ppu_upload *upload = &batch->report->uploads.items[i];
        counts[upload->type] += upload->state == PPU_UPLOAD_NOT_SENT;
    }
    for (size_t type = 0; type < PPU_COUNT(counts); type++) {
        if (counts[type] > PPU_MOST_PROFILES_DRAWN) {
            ppu_warn(&batch->observer->notes,
                     "this run sends %zu %s profiles, but the console draws at most %d, picked at "
                     "random, and "
                     "each spends daily quota; %s-merge_window sends fewer",
                     counts[type], ppu_type_name((enum ppu_type)type), PPU_MOST_PROFILES_DRAWN,
                     batch->options->merge_window ? "a longer " : "");
        }
    }
}

ppu_status ppu_batch_plan(struct ppu_batch *batch, struct ppu_error *err)
{
    const struct ppu_options *options = batch->options;
    struct ppu_report *report = batch->report;
    PPU_TRY(split_variants(batch, PPU_VARIANT_MUTEX, PPU_VARIANT_BLOCK, err));
    PPU_TRY(split_variants(batch, PPU_VARIANT_GOROUTINE, PPU_VARIANT_THREADCREATE, err));
    sort_uploads(report,
                 options->keep_time || options->merge_window ? compare_by_time : compare_by_order);
    for (size_t i = 0; i < report->uploads.count && batch->journal; i++) {
        PPU_TRY(ppu_journal_look_up(batch->journal, batch->journal_project,
                                    &report->uploads.items[i], err));
    }
    stamp(batch);
    if (batch->journal) {
        sort_uploads(report, compare_by_time);
    }
    if (batch->upload_sink) {
        warn_of_crowds(batch);
    }
    return PPU_OK;
}
