/* Hands each spooled upload to the sinks, and keeps the journal. */
#include "base/file.h"
#include "base/ordered.h"
#include "pipeline/batch.h"
#include "profile/pack.h"
#include "profile/type.h"
#include "source/url.h"

#include <ctype.h>
#include <pthread.h>

enum { LONGEST_NAME = 160 };

struct sending {
    struct ppu_batch *batch;
    bool any_local;
    size_t total;         /* That this run is to upload. */
    pthread_mutex_t lock; /* For the rest, and for the report's texts. */
    size_t next;
    size_t arrived;
    struct ppu_error upload_failure; /* The one that ended the uploads. */
    struct ppu_error local_failure;  /* The first. */
};

void ppu_parcel_free(struct ppu_parcel *parcel)
{
    ppu_buffer_free(&parcel->bytes);
    ppu_buffer_free(&parcel->name);
}

static void name_upload(const struct ppu_batch *batch, const struct ppu_upload *upload,
                        struct ppu_buffer *name)
{
    const char *capture = batch->options->capture_name;
    ppu_path_add_safe(name, capture ? capture : upload->service, LONGEST_NAME);
    if (capture && batch->report->uploads.count == 1) {
        return;
    }
    ppu_buffer_putc(name, '-');
    for (const char *c = ppu_type_name(upload->type); *c; c++) {
        ppu_buffer_putc(name, (char)tolower((unsigned char)*c));
    }
    if (!capture) {
        ppu_buffer_printf(name, "-%s", ppu_time_text_compact(upload->time_nanos).text);
    }
}

ppu_status ppu_parcel_make(const struct ppu_batch *batch, const struct ppu_upload *upload,
                           struct ppu_parcel *parcel, struct ppu_error *err)
{
    PPU_AUTO_BUFFER packed = {0};
    PPU_TRY(ppu_spool_read(&batch->spool, upload->spot, &packed, err));
    PPU_TRY(ppu_packed_stamp(ppu_buffer_bytes(&packed), upload->time_nanos, &parcel->bytes, err));
    name_upload(batch, upload, &parcel->name);
    parcel->sources = ppu_sources_text(&upload->sources);
    parcel->delivery = (struct ppu_delivery){
        .name = ppu_buffer_text(&parcel->name),
        .sources = parcel->sources.text,
        .profile = {.type = upload->type,
                    .deployment = {.service = upload->service, .labels = batch->labels},
                    .duration_nanos = upload->duration_nanos,
                    .time_nanos = upload->time_nanos,
                    .bytes = ppu_buffer_bytes(&parcel->bytes)},
        .column = upload->column,
        .sent_before = upload->sent_before};
    return ppu_buffer_check(&parcel->name, err);
}

static void keep_first(struct sending *sending, struct ppu_error *kept, const struct ppu_error *err)
{
    pthread_mutex_lock(&sending->lock);
    if (kept->status == PPU_OK) {
        *kept = *err;
    }
    pthread_mutex_unlock(&sending->lock);
}

/* After the uploads have failed, the rest still goes to the local sinks. */
static bool take_upload(void *context, void *item)
{
    struct sending *sending = context;
    const struct ppu_batch *batch = sending->batch;
    pthread_mutex_lock(&sending->lock);
    bool wanted = sending->upload_failure.status == PPU_OK || sending->any_local ||
                  batch->options->capture_name;
    bool more = wanted && sending->next < batch->report->uploads.count;
    if (more) {
        *(struct ppu_upload **)item = &batch->report->uploads.items[sending->next++];
    }
    pthread_mutex_unlock(&sending->lock);
    return more;
}

static void record_outcome(struct sending *sending, struct ppu_upload *upload,
                           const struct ppu_receipt *receipt, ppu_status status,
                           const struct ppu_error *err)
{
    const struct ppu_batch *batch = sending->batch;
    upload->attempts = receipt->attempts;
    pthread_mutex_lock(&sending->lock);
    if (status == PPU_OK) {
        upload->state = PPU_UPLOAD_ARRIVED;
        upload->name = ppu_report_keep(batch->report, receipt->name);
        ppu_observer_progress(batch->observer, PPU_PHASE_UPLOADING, ++sending->arrived,
                              sending->total);
    } else if (receipt->attempts) {
        upload->state = receipt->may_have_arrived ? PPU_UPLOAD_IN_DOUBT : PPU_UPLOAD_FAILED;
        upload->problem = ppu_report_keep(batch->report, err->message);
    }
    pthread_mutex_unlock(&sending->lock);
}

static ppu_status upload_parcel(struct sending *sending, struct ppu_upload *upload,
                                const struct ppu_parcel *parcel, struct ppu_error *err)
{
    const struct ppu_batch *batch = sending->batch;
    const char *project = batch->journal_project;
    if (batch->journal && !upload->sent_before) {
        PPU_TRY(ppu_journal_begin(batch->journal, project, upload, err));
    }
    struct ppu_receipt receipt = {0};
    ppu_status status =
        ppu_upload_sink.deliver(batch->upload_sink, &parcel->delivery, &receipt, err);
    record_outcome(sending, upload, &receipt, status, err);
    if (status == PPU_OK) {
        return batch->journal ? ppu_journal_done(batch->journal, project, upload, err) : PPU_OK;
    }
    if (receipt.others_may_pass && batch->options->keep_going) {
        upload->state = PPU_UPLOAD_FAILED;
        ppu_warn(&batch->observer->notes, "the server refused %s: %s", parcel->sources.text,
                 err->message);
        return PPU_OK;
    }
    if (status != PPU_INTERRUPTED) {
        ppu_error_prefix(err, "uploading %s", parcel->sources.text);
    }
    return status;
}

/* A fresh capture cannot be had again. */
static bool keep_capture(struct sending *sending, const struct ppu_parcel *parcel)
{
    const struct ppu_notes *notes = &sending->batch->observer->notes;
    PPU_AUTO_FREE char *path = NULL;
    struct ppu_error err;
    if (ppu_keep_copy(parcel->delivery.name, parcel->delivery.profile.bytes, &path, &err) !=
        PPU_OK) {
        ppu_warn(notes, "the capture could not be kept: %s", err.message);
        return false;
    }
    pthread_mutex_lock(&sending->lock);
    struct ppu_error *failure = &sending->upload_failure;
    if (failure->status != PPU_OK) {
        ppu_error_set(failure, failure->status, failure->hint, "%.700s; the capture is kept in %s",
                      failure->message, path);
    } else {
        ppu_warn(notes, "the capture is kept in %s", path);
    }
    pthread_mutex_unlock(&sending->lock);
    return true;
}

static void send_upload(void *context, void *item)
{
    struct sending *sending = context;
    struct ppu_upload *upload = *(struct ppu_upload **)item;
    const struct ppu_batch *batch = sending->batch;
    PPU_AUTO(ppu_parcel_free) struct ppu_parcel parcel = {0};
    struct ppu_error err;
    if (upload->state == PPU_UPLOAD_ARRIVED_BEFORE) {
        return;
    }
    if (ppu_parcel_make(batch, upload, &parcel, &err) != PPU_OK) {
        keep_first(sending, &sending->upload_failure, &err);
        return;
    }
    upload->size = parcel.bytes.size;
    if (batch->dry_run) {
        upload->state = PPU_UPLOAD_DRY_RUN;
        return;
    }
    if (ppu_sinks_deliver_locally(batch->sinks, &parcel.delivery, &err) != PPU_OK) {
        keep_first(sending, &sending->local_failure, &err);
    }
    if (!batch->upload_sink) {
        upload->state = PPU_UPLOAD_LOCAL_ONLY;
        return;
    }
    pthread_mutex_lock(&sending->lock);
    bool uploads_go_on = sending->upload_failure.status == PPU_OK;
    pthread_mutex_unlock(&sending->lock);
    if (uploads_go_on && upload_parcel(sending, upload, &parcel, &err) != PPU_OK) {
        keep_first(sending, &sending->upload_failure, &err);
    }
    if (upload->state != PPU_UPLOAD_ARRIVED && batch->options->capture_name) {
        upload->is_kept = keep_capture(sending, &parcel);
    }
}

/* Outcomes are recorded as they happen, so that none is lost when the run stops. */
static ppu_status commit_nothing(void *context, void *item, struct ppu_error *err)
{
    (void)context, (void)item, (void)err;
    return PPU_OK;
}

static void drop_nothing(void *item)
{
    (void)item;
}

ppu_status ppu_batch_send(struct ppu_batch *batch, struct ppu_error *err)
{
    struct sending sending = {.batch = batch,
                              .any_local = ppu_sinks_any_local(batch->sinks),
                              .total = ppu_report_count(batch->report, PPU_UPLOAD_NOT_SENT),
                              .lock = PTHREAD_MUTEX_INITIALIZER};
    if (batch->upload_sink) {
        sending.upload_failure.status =
            ppu_upload_ready(batch->upload_sink, &sending.upload_failure);
    }
    struct ppu_ordered_work work = {
        &sending,     sizeof(struct ppu_upload *), take_upload, send_upload, commit_nothing,
        drop_nothing, batch->observer->cancel};
    ppu_status status = ppu_ordered_run(&work, batch->options->parallel, err);
    const struct ppu_error *local = &sending.local_failure;
    if (sending.upload_failure.status != PPU_OK) {
        if (local->status != PPU_OK) {
            ppu_warn(&batch->observer->notes, "%s", local->message);
        }
        *err = sending.upload_failure;
        return err->status;
    }
    if (local->status != PPU_OK) {
        *err = *local;
        return err->status;
    }
    /* A signal that came during the last upload stopped nothing. */
    return status == PPU_INTERRUPTED && !ppu_report_count(batch->report, PPU_UPLOAD_NOT_SENT)
               ? PPU_OK
               : status;
}
