/* Keeps on disk what was not sent. A profile whose upload failed is kept as it was to be sent. The
 * raw capture is kept instead if the failure came earlier, or if that cannot be written. */
#include "command/keep.h"

#include "base/keep.h"
#include "deliver/steps.h"

static bool keep(struct ppu_raw_capture what, struct ppu_error *failure)
{
    PPU_AUTO_FREE char *path = NULL;
    struct ppu_error err;
    bool is_kept = what.folder || ppu_keep_copy(what.name, what.bytes, &path, &err) == PPU_OK;
    const char *place = what.folder ? what.folder : path;
    ppu_error_set(failure, failure->status, failure->hint, "%.700s; the capture %s %s",
                  failure->message,
                  is_kept ? "is kept in" : "could not be kept:", is_kept ? place : err.message);
    return is_kept;
}

static bool keep_upload(const struct ppu_batch *batch, const struct ppu_upload *upload,
                        ppu_status status, struct ppu_error *err)
{
    PPU_AUTO(ppu_request_free) struct ppu_request request = {0};
    struct ppu_error warning;
    if (ppu_request_make(batch, upload, &request, &warning) != PPU_OK) {
        return false;
    }
    ppu_error_set(&warning, PPU_FAILED, NULL, "%s was not uploaded", request.sources.text);
    struct ppu_raw_capture finished = {request.name, request.message.bytes, NULL};
    bool is_kept = keep(finished, status == PPU_OK ? &warning : err);
    if (status == PPU_OK) {
        ppu_warn(&batch->destination->observer->notes, "%s", warning.message);
    }
    return is_kept;
}

static bool has_reached_its_sinks(const struct ppu_upload *upload)
{
    return upload->state == PPU_UPLOAD_ARRIVED || upload->state == PPU_UPLOAD_ARRIVED_BEFORE ||
           upload->state == PPU_UPLOAD_DRY_RUN ||
           (upload->state == PPU_UPLOAD_LOCAL_ONLY && !upload->problem);
}

bool ppu_keep(const struct ppu_batch *batch, struct ppu_raw_capture raw, ppu_status status,
              struct ppu_error *err)
{
    size_t count = batch && batch->uploads ? batch->uploads->count : 0;
    bool needs_raw = count == 0;
    for (size_t i = 0; i < count; i++) {
        const struct ppu_upload *upload = &batch->uploads->items[i];
        if ((raw.folder || upload->capture_name == raw.name) && !has_reached_its_sinks(upload)) {
            bool has_failed = batch->has_begun_sending && !upload->stays_local;
            needs_raw |= !has_failed || !keep_upload(batch, upload, status, err);
        }
    }
    needs_raw &= status != PPU_OK && (raw.folder || raw.bytes.data);
    if (needs_raw) {
        keep(raw, err);
    }
    return needs_raw;
}
