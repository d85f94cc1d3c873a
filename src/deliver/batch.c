/* Adds finished profiles to a batch. Each is checked, compressed without its time, shrunk if it is
 * over the size limit, and spooled. Its time is decided later, by stamp.c. */
#include "deliver/steps.h"
#include "profile/combine.h"
#include "profile/health.h"
#include "profile/pack.h"

/* Clocks of machines that work together differ by about this much. */
#define CLOCK_TOLERANCE PPU_MINUTE

void ppu_batch_free(struct ppu_batch *batch)
{
    ppu_spool_free(&batch->spool);
    ppu_profile_free(PPU_TAKE(batch->only_profile));
}

static bool uploads_now(const struct ppu_batch *batch)
{
    return batch->destination->remote && !batch->stays_local;
}

static ppu_status check_own_time(const struct ppu_finished *finished, struct ppu_error *err)
{
    static const char hint[] = "without -keep_time it is uploaded with the current time";
    int64_t time = finished->profile->time_nanos;
    int64_t now = ppu_clock_now();
    if (time > now + CLOCK_TOLERANCE) {
        return ppu_fail(err, PPU_BAD_PROFILE, hint, "its time, %s, is in the future",
                        ppu_time_text(time).text);
    }
    /* What an earlier run sent may have aged since, and must not stop the rest. */
    if (time < now - PPU_RETENTION && !finished->was_sent_before) {
        return ppu_fail(err, PPU_BAD_PROFILE, hint,
                        "its time, %s, is older than the 30 days that the console shows",
                        ppu_time_text(time).text);
    }
    return PPU_OK;
}

static ppu_status encode(void *context, struct ppu_finished *finished,
                         const struct ppu_notes *notes, struct ppu_error *err)
{
    const struct ppu_batch *batch = context;
    const struct ppu_deliver_options *options = batch->destination->options;
    if (options->keep_time && uploads_now(batch)) {
        PPU_TRY(check_own_time(finished, err));
    }
    PPU_TRY(ppu_profile_pack_unstamped(finished->profile, finished->jobs, &finished->product, err));
    size_t room = PPU_MAX(options->max_upload_size, (size_t)PPU_STAMP_SIZE) - PPU_STAMP_SIZE;
    if (finished->product.size <= room || !uploads_now(batch)) {
        return PPU_OK;
    }
    if (!options->fit) {
        return ppu_fail(
            err, PPU_LIMIT, "leave out -fit=false, or trim the profile with -focus or -drop_labels",
            "it has %zu bytes, which is over the upload limit of %zu (-max_upload_size)",
            finished->product.size + PPU_STAMP_SIZE, options->max_upload_size);
    }
    struct ppu_fit_options fit = {room, finished->column, finished->jobs,
                                  batch->destination->observer->cancel};
    return ppu_profile_fit(&finished->profile, &fit, &finished->product, notes, err);
}

/* The lists are exact copies, since spare room in 100,000 of them adds up. */
static bool copy_lists(const struct ppu_finished *finished, struct ppu_upload *upload)
{
    size_t count = finished->sources.count;
    upload->sources = (struct ppu_source_names){
        ppu_memdup(finished->sources.items, count * sizeof(const char *)), count, count};
    /* The first input is enough to find an upload that will not be sent. */
    count = finished->profile ? finished->inputs.count : 1;
    upload->inputs = (struct ppu_input_refs){
        ppu_memdup(finished->inputs.items, count * sizeof(struct ppu_input_ref)), count, count};
    return upload->sources.items && upload->inputs.items;
}

static const char *spell_totals(const struct ppu_profile *profile, struct ppu_arena *texts)
{
    PPU_AUTO_BUFFER text = {0};
    for (size_t i = 0; i < profile->column_count; i++) {
        int64_t total = 0;
        ppu_column_total(profile, i, &total);
        ppu_buffer_printf(&text, "%s%s %s", i ? ", " : "", ppu_column_name(profile, i),
                          ppu_amount_text(total, ppu_column_unit(profile, i)).text);
    }
    return text.failed ? NULL : ppu_arena_copy(texts, ppu_buffer_bytes(&text));
}

static ppu_status take_profile(struct ppu_batch *batch, const struct ppu_finished *finished,
                               struct ppu_upload *upload, struct ppu_error *err)
{
    const struct ppu_profile *profile = finished->profile;
    upload->size = finished->product.size;
    upload->time_nanos = profile->time_nanos;
    upload->duration_nanos = profile->duration_nanos;
    upload->is_empty = ppu_profile_is_empty(profile);
    upload->has_exact_time =
        profile->time_nanos % PPU_MILLISECOND && profile->time_nanos != profile->file_time_nanos;
    if (batch->destination->options->dry_run &&
        !(upload->totals = spell_totals(profile, &batch->uploads->texts))) {
        return ppu_out_of_memory(err);
    }
    return ppu_spool_add(&batch->spool, ppu_buffer_bytes(&finished->product), &upload->extent, err);
}

static ppu_status add_upload(void *context, struct ppu_finished *finished, struct ppu_error *err)
{
    struct ppu_batch *batch = context;
    struct ppu_uploads *uploads = batch->uploads;
    struct ppu_upload upload = {
        .deployment = ppu_deployments_intern(&uploads->deployments, finished->series.deployment),
        .series = finished->series,
        .stays_local = !uploads_now(batch),
        .is_only_listed = !finished->profile,
        .column = (uint32_t)finished->column,
        .capture_name = finished->capture_name,
        .order = finished->order};
    if (finished->profile) {
        PPU_TRY(take_profile(batch, finished, &upload, err));
    }
    if (!upload.deployment || !copy_lists(finished, &upload) || !PPU_PUSH(*uploads, upload)) {
        ppu_upload_free(&upload);
        return ppu_out_of_memory(err);
    }
    ppu_profile_free(batch->only_profile);
    batch->only_profile = uploads->count == 1 ? PPU_TAKE(finished->profile) : NULL;
    return PPU_OK;
}

struct ppu_consumer ppu_batch_consumer(struct ppu_batch *batch)
{
    return (struct ppu_consumer){batch, uploads_now(batch), encode, add_upload};
}

ppu_status ppu_batch_add(struct ppu_batch *batch, const struct ppu_finished *finished,
                         struct ppu_error *err)
{
    struct ppu_finished copy = *finished;
    copy.series.deployment = batch->destination->deployment;
    copy.product = (struct ppu_buffer){0};
    PPU_TRY(ppu_profile_copy(finished->profile, &copy.profile, err));
    ppu_status status = encode(batch, &copy, &batch->destination->observer->notes, err);
    if (status == PPU_OK) {
        status = add_upload(batch, &copy, err);
    }
    ppu_profile_free(copy.profile);
    ppu_buffer_free(&copy.product);
    return status;
}
