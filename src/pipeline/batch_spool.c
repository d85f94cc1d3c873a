/* Checks and encodes every upload before the first is sent. */
#include "pipeline/batch.h"
#include "pipeline/prepare.h"
#include "profile/health.h"
#include "profile/pack.h"

/* Clocks of machines that work together differ by about this much. */
#define CLOCK_TOLERANCE PPU_MINUTE
#define MUCH_IS_BARE 0.1

static ppu_status check_own_time(const struct ppu_batch *batch, const struct ppu_result *result,
                                 struct ppu_error *err)
{
    static const char hint[] = "without -keep_time it is uploaded with the current time";
    int64_t time = result->profile->time_nanos;
    int64_t now = ppu_clock_now();
    if (time > now + CLOCK_TOLERANCE) {
        return ppu_fail(err, PPU_BAD_PROFILE, hint, "its time, %s, is in the future",
                        ppu_time_text(time).text);
    }
    /* What an earlier run sent may have aged since, and must not stop the rest. */
    enum ppu_begun begun = PPU_BEGUN_NOWHERE;
    if (time < now - PPU_RETENTION && batch->journal) {
        struct ppu_upload upload = {.type = result->type,
                                    .variant = result->variant,
                                    .digest = result->digest,
                                    .service = batch->options->service};
        PPU_TRY(
            ppu_journal_find_service(batch->journal, batch->journal_project, &upload, &begun, err));
    }
    if (time < now - PPU_RETENTION && !begun) {
        return ppu_fail(err, PPU_BAD_PROFILE, hint,
                        "its time, %s, is older than the 30 days that the console shows",
                        ppu_time_text(time).text);
    }
    return PPU_OK;
}

static ppu_status warn_of_flaws(const struct ppu_batch *batch, const struct ppu_result *result,
                                const struct ppu_notes *notes, struct ppu_error *err)
{
    struct ppu_health health;
    PPU_TRY(ppu_profile_health(result->profile, result->column, &health, err));
    if (health.samples == 0) {
        ppu_warn(notes, "the profile is empty: it has no samples");
    }
    if (health.negative_samples && !batch->options->diff_base.count) {
        ppu_warn(notes,
                 "samples with negative values: %zu; the console may not draw them as you expect",
                 health.negative_samples);
    }
    if (health.bare_share >= MUCH_IS_BARE) {
        ppu_warn(
            notes,
            "%.0f%% of the frames are bare addresses, which the console cannot name, most of them "
            "in %s; give the binary with -binary or PPROF_BINARY_PATH",
            100 * health.bare_share,
            *health.bare_binary ? health.bare_binary : "an unknown binary");
    }
    return PPU_OK;
}

static ppu_status encode(void *context, struct ppu_result *result, const struct ppu_notes *notes,
                         struct ppu_error *err)
{
    const struct ppu_batch *batch = context;
    const struct ppu_options *options = batch->options;
    int64_t own_time = result->profile->time_nanos;
    if (options->keep_time && batch->upload_sink) {
        PPU_TRY(check_own_time(batch, result, err));
    }
    PPU_TRY(warn_of_flaws(batch, result, notes, err));
    result->profile->time_nanos = 0; /* Stamped when it is sent. */
    PPU_TRY(ppu_profile_pack(result->profile, &result->product, err));
    size_t room = PPU_MAX(options->max_upload_size, (size_t)PPU_STAMP_SIZE) - PPU_STAMP_SIZE;
    if (result->product.size > room && batch->upload_sink) {
        if (!options->fit) {
            return ppu_fail(
                err, PPU_LIMIT,
                "leave out -fit=false, or trim the profile with -focus or -drop_labels",
                "it has %zu bytes, which is over the upload limit of %zu (-max_upload_size)",
                result->product.size + PPU_STAMP_SIZE, options->max_upload_size);
        }
        PPU_TRY(ppu_profile_fit(&result->profile, result->column, room, &result->product,
                                batch->observer->cancel, notes, err));
    }
    result->profile->time_nanos = own_time;
    return PPU_OK;
}

static ppu_status enlist(void *context, struct ppu_result *result, struct ppu_error *err)
{
    struct ppu_batch *batch = context;
    struct ppu_upload upload = {.order = result->order,
                                .type = result->type,
                                .variant = result->variant,
                                .column = (uint32_t)result->column,
                                .digest = result->digest,
                                .size = result->product.size,
                                .time_nanos = result->profile->time_nanos,
                                .duration_nanos = result->profile->duration_nanos,
                                .service = batch->options->service};
    PPU_TRY(ppu_spool_add(&batch->spool, ppu_buffer_bytes(&result->product), &upload.spot, err));
    /* An exact copy, since spare room in 100,000 lists adds up. */
    size_t count = result->sources.count;
    upload.sources =
        (struct ppu_source_names){ppu_calloc(count, sizeof(const char *)), count, count};
    if (!upload.sources.items || !PPU_PUSH(batch->report->uploads, upload)) {
        free(upload.sources.items);
        return ppu_out_of_memory(err);
    }
    memcpy(upload.sources.items, result->sources.items, count * sizeof(const char *));
    return PPU_OK;
}

ppu_status ppu_batch_spool(struct ppu_batch *batch, struct ppu_error *err)
{
    struct ppu_consumer consumer = {.context = batch,
                                    .accepts_unknown_type = !batch->upload_sink,
                                    .splits_heap = batch->upload_sink != NULL,
                                    .process = encode,
                                    .commit = enlist};
    return ppu_prepare(batch->options, &consumer, batch->observer, batch->report, err);
}
