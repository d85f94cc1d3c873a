/* Checks and encodes each profile as it joins a batch. */
#include "deliver/steps.h"
#include "profile/pack.h"

/* Clocks of machines that work together differ by about this much. */
#define CLOCK_TOLERANCE PPU_MINUTE

void ppu_batch_free(struct ppu_batch *batch)
{
    ppu_spool_free(&batch->spool);
    ppu_map_free(&batch->unread_entries);
    ppu_profile_free(PPU_TAKE(batch->only_profile));
}

static bool uploads_now(const struct ppu_batch *batch)
{
    return batch->deliverer->remote && !batch->stays_local;
}

static ppu_status check_own_time(const struct ppu_deliverer *deliverer,
                                 const struct ppu_finished *finished, struct ppu_error *err)
{
    static const char hint[] = "without -keep_time it is uploaded with the current time";
    int64_t time = finished->profile->time_nanos;
    int64_t now = ppu_clock_now();
    if (time > now + CLOCK_TOLERANCE) {
        return ppu_fail(err, PPU_BAD_PROFILE, hint, "its time, %s, is in the future",
                        ppu_time_text(time).text);
    }
    /* What an earlier run sent may have aged since, and must not stop the rest. */
    if (time < now - PPU_RETENTION && !ppu_was_sent_before(deliverer, finished)) {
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
    const struct ppu_deliver_options *options = batch->deliverer->options;
    if (options->keep_time && uploads_now(batch)) {
        PPU_TRY(check_own_time(batch->deliverer, finished, err));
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
                                  batch->deliverer->observer->cancel};
    return ppu_profile_fit(&finished->profile, &fit, &finished->product, notes, err);
}

/* The lists are exact copies, since spare room in 100,000 of them adds up. */
static bool copy_origins(const struct ppu_finished *finished, struct ppu_upload *upload)
{
    size_t count = finished->sources.count;
    upload->sources =
        (struct ppu_source_names){ppu_calloc(count, sizeof(const char *)), count, count};
    size_t size = finished->inputs.count * sizeof *finished->inputs.items;
    upload->history = size ? ppu_malloc(sizeof *upload->history + size) : NULL;
    if (!upload->sources.items || (size && !upload->history)) {
        return false;
    }
    memcpy(upload->sources.items, finished->sources.items, count * sizeof(const char *));
    if (size) {
        *upload->history = (struct ppu_history){finished->chain, finished->inputs.count};
        memcpy(upload->history->inputs, finished->inputs.items, size);
    }
    return true;
}

static ppu_status enlist(void *context, struct ppu_finished *finished, struct ppu_error *err)
{
    struct ppu_batch *batch = context;
    struct ppu_uploads *uploads = batch->uploads;
    struct ppu_upload upload = {
        .deployment = ppu_deployments_intern(&uploads->deployments, finished->series.deployment),
        .series = finished->series,
        .size = finished->product.size,
        .time_nanos = finished->profile->time_nanos,
        .duration_nanos = finished->profile->duration_nanos,
        .stays_local = !uploads_now(batch),
        .column = (uint32_t)finished->column,
        .capture_name = finished->capture_name,
        .order = finished->order};
    PPU_TRY(
        ppu_spool_add(&batch->spool, ppu_buffer_bytes(&finished->product), &upload.extent, err));
    if (!upload.deployment || !copy_origins(finished, &upload) || !PPU_PUSH(*uploads, upload)) {
        free(upload.sources.items);
        free(upload.history);
        return ppu_out_of_memory(err);
    }
    ppu_profile_free(batch->only_profile);
    batch->only_profile = uploads->count == 1 ? PPU_TAKE(finished->profile) : NULL;
    return PPU_OK;
}

struct ppu_receiver ppu_batch_receiver(struct ppu_batch *batch)
{
    return (struct ppu_receiver){.context = batch,
                                 .uploads = uploads_now(batch),
                                 .process = encode,
                                 .commit = enlist,
                                 .earlier_delivery =
                                     batch->deliverer->journal ? ppu_batch_earlier_delivery : NULL,
                                 .objects = batch->deliverer->journal ? &ppu_batch_objects : NULL};
}

ppu_status ppu_batch_add(struct ppu_batch *batch, const struct ppu_finished *finished,
                         const struct ppu_deployment *deployment, struct ppu_error *err)
{
    PPU_AUTO(ppu_finished_free) struct ppu_finished copy = {0};
    PPU_TRY(ppu_finished_copy(finished, &copy, err));
    copy.series.deployment = deployment;
    PPU_TRY(encode(batch, &copy, &batch->deliverer->observer->notes, err));
    return enlist(batch, &copy, err);
}
