/* Sends each upload to the local sinks and then to the remote one, up to -parallel at once.
 *
 * An entry goes into the journal before the request, and its outcome after the answer. So a run
 * that dies in between leaves it in doubt, and never unrecorded. A failure ends the remote uploads,
 * unless -keep_going applies, but the local sinks still get the rest. */
#include "base/ordered.h"
#include "deliver/steps.h"

#include <pthread.h>

struct sending {
    struct ppu_batch *batch;
    struct ppu_destination *destination;
    size_t total;         /* This run is to send so many uploads. */
    pthread_mutex_t lock; /* It guards the fields below, and the times and texts of the uploads. */
    size_t next;
    size_t arrived;
    size_t collisions;
    bool uploads_have_ended;
    struct ppu_error first_upload_failure;
    struct ppu_error first_local_failure;
};

/* Keeps the first failure of its kind. */
static void record_failure(struct sending *sending, struct ppu_error *kept,
                           const struct ppu_error *err, bool ends_uploads)
{
    pthread_mutex_lock(&sending->lock);
    if (kept->status == PPU_OK) {
        *kept = *err;
    }
    sending->uploads_have_ended |= ends_uploads;
    pthread_mutex_unlock(&sending->lock);
}

/* After the uploads have ended, the rest still goes to the local sinks. */
static bool take_upload(void *context, void *item)
{
    struct sending *sending = context;
    struct ppu_uploads *uploads = sending->batch->uploads;
    pthread_mutex_lock(&sending->lock);
    bool more = sending->next < uploads->count &&
                (!sending->uploads_have_ended || sending->destination->sinks.count > 1);
    if (more) {
        *(struct ppu_upload **)item = &uploads->items[sending->next++];
    }
    pthread_mutex_unlock(&sending->lock);
    return more;
}

static ppu_status send_locally(const struct ppu_destination *destination, struct ppu_upload *upload,
                               const struct ppu_request *request, struct ppu_error *err)
{
    unsigned done = upload->done_sinks;
    ppu_status status = ppu_sinks_send_locally(&destination->sinks, request, &done, err);
    for (size_t i = 0; i < destination->sinks.count; i++) {
        if (done & ~upload->done_sinks & 1u << i) {
            struct ppu_journal_entry entry = {.outcome = PPU_OUTCOME_ARRIVED};
            PPU_TRY(ppu_upload_record(destination, i, upload, &entry, NULL, err));
        }
    }
    return status;
}

/* Records the entry before the request. A run beside this one may have begun on the same upload
 * since it was planned, and then this one takes that run's time, so that only one is stored. */
static ppu_status record_entry(struct sending *sending, struct ppu_upload *upload,
                               struct ppu_request *request, struct ppu_journal_entry *entry,
                               struct ppu_error *err)
{
    const struct ppu_destination *destination = sending->destination;
    while (upload->state != PPU_UPLOAD_ARRIVED_BEFORE) {
        *entry = (struct ppu_journal_entry){.replaces = upload->entry_in_doubt};
        struct ppu_journal_entry other = {0};
        PPU_TRY(ppu_upload_record(destination, destination->sinks.count - 1, upload, entry, &other,
                                  err));
        if (!other.number) {
            break;
        }
        pthread_mutex_lock(&sending->lock);
        ppu_status status = ppu_upload_resume(sending->batch, upload, &other, err);
        pthread_mutex_unlock(&sending->lock);
        PPU_TRY(status);
        PPU_TRY(ppu_request_make(sending->batch, upload, request, err));
    }
    return PPU_OK;
}

static ppu_status record_outcome(const struct ppu_destination *destination,
                                 const struct ppu_upload *upload, uint32_t entry, bool has_arrived,
                                 const struct ppu_send_result *result, struct ppu_error *err)
{
    if (!entry || (!has_arrived && result->may_have_arrived)) {
        return PPU_OK;
    }
    /* The entry before may have had more inputs. They are due again if the time was still free,
     * and have arrived if it was taken at once. After a lost reply, neither is known. */
    bool is_resent = has_arrived && upload->entry_in_doubt;
    if (is_resent && !result->time_is_taken) {
        return ppu_journal_settle(destination->journal, entry, PPU_OUTCOME_ARRIVED_AS_NEW, err);
    }
    if (is_resent && !result->may_have_arrived) {
        PPU_TRY(ppu_journal_settle(destination->journal, upload->entry_in_doubt,
                                   PPU_OUTCOME_ARRIVED, err));
    }
    return ppu_journal_settle(destination->journal, entry,
                              has_arrived ? PPU_OUTCOME_ARRIVED : PPU_OUTCOME_NOT_ARRIVED, err);
}

/* Sends the upload under the time that it has now, as one entry of the journal. The call may take
 * several attempts. Sets the upload's state. */
static ppu_status send_once(struct sending *sending, struct ppu_upload *upload,
                            struct ppu_request *request, struct ppu_send_result *result,
                            struct ppu_error *err)
{
    const struct ppu_destination *destination = sending->destination;
    const struct ppu_sink *remote = destination->remote;
    struct ppu_journal_entry entry = {0};
    *result = (struct ppu_send_result){0};
    PPU_TRY(record_entry(sending, upload, request, &entry, err));
    if (upload->state == PPU_UPLOAD_ARRIVED_BEFORE) {
        return PPU_OK;
    }
    if (entry.outcome == PPU_OUTCOME_NOT_ARRIVED) {
        result->time_is_taken = true;
        return ppu_fail(err, PPU_REFUSED, NULL, "another run has taken its time");
    }
    ppu_status status = remote->kind->send(remote->state, request, result, err);
    upload->attempts += result->attempts;
    pthread_mutex_lock(&sending->lock);
    struct ppu_arena *texts = &sending->batch->uploads->texts;
    if (status == PPU_OK) {
        upload->state = PPU_UPLOAD_ARRIVED;
        upload->name = ppu_arena_copy(texts, ppu_bytes_of(result->name));
        upload->problem = NULL;
        ppu_observer_progress(destination->observer, PPU_PHASE_UPLOADING, ++sending->arrived,
                              sending->total);
    } else if (result->attempts) {
        upload->state = result->may_have_arrived || upload->entry_in_doubt ? PPU_UPLOAD_IN_DOUBT
                                                                           : PPU_UPLOAD_FAILED;
        upload->problem = ppu_arena_copy(texts, ppu_bytes_of(err->message));
    }
    pthread_mutex_unlock(&sending->lock);
    struct ppu_error journal_failure;
    if (record_outcome(destination, upload, entry.number, status == PPU_OK, result,
                       &journal_failure)) {
        *result = (struct ppu_send_result){0};
        return ppu_error_pass_on(&journal_failure, err);
    }
    return status;
}

static ppu_status restamp(struct sending *sending, struct ppu_upload *upload, unsigned *steps,
                          struct ppu_error *err)
{
    pthread_mutex_lock(&sending->lock);
    ppu_status status = ppu_upload_restamp(sending->destination, upload, steps, err);
    pthread_mutex_unlock(&sending->lock);
    return status;
}

/* Two profiles do not share a time by chance, unless it is a round one. So what the server has is
 * probably this profile, sent from where another journal is kept. */
static bool is_probably_there(const struct ppu_destination *destination,
                              const struct ppu_upload *upload)
{
    const char *service = ppu_deployment_identity(upload->series.deployment);
    return destination->options->keep_time && upload->has_exact_time &&
           !destination->options->force &&
           !ppu_journal_types_at(destination->journal, service, upload->time_nanos);
}

/* If another profile has this one's time, it takes a later one and tries again. */
static ppu_status upload_at_free_time(struct sending *sending, struct ppu_upload *upload,
                                      struct ppu_request *request, struct ppu_send_result *result,
                                      struct ppu_error *err)
{
    ppu_status status = send_once(sending, upload, request, result, err);
    if (status == PPU_OK || !result->time_is_taken) {
        return status;
    }
    if (is_probably_there(sending->destination, upload)) {
        result->is_about_profile = true;
        return ppu_fail(
            err, PPU_REFUSED,
            "share one -journal between machines; -keep_going sends the rest; to send this "
            "anyway, name it alone, with -force",
            "it may repeat an earlier upload: the server has a profile of exactly its "
            "time, %s",
            ppu_time_text_micros(upload->time_nanos).text);
    }
    for (unsigned steps = 0; status != PPU_OK && result->time_is_taken;) {
        PPU_TRY_AT(restamp(sending, upload, &steps, err), err, "found no free time");
        PPU_TRY(ppu_request_make(sending->batch, upload, request, err));
        status = send_once(sending, upload, request, result, err);
    }
    pthread_mutex_lock(&sending->lock);
    sending->collisions += status == PPU_OK;
    pthread_mutex_unlock(&sending->lock);
    return status;
}

static void upload_one(struct sending *sending, struct ppu_upload *upload,
                       struct ppu_request *request)
{
    struct ppu_send_result result = {0};
    struct ppu_error err;
    ppu_status status = upload_at_free_time(sending, upload, request, &result, &err);
    if (status == PPU_OK) {
        return;
    }
    if (result.is_about_profile && sending->destination->options->keep_going) {
        ppu_warn(&sending->destination->observer->notes, "the server refused %s: %s",
                 request->sources.text, err.message);
        return;
    }
    if (status != PPU_INTERRUPTED) {
        ppu_error_prefix(&err, "uploading %s", request->sources.text);
    }
    /* A refusal is quick, so each capture still gets its try. After any other failure, each would
     * wait out its retries. */
    record_failure(sending, &sending->first_upload_failure, &err,
                   !upload->capture_name || status != PPU_REFUSED);
}

static ppu_status send_upload(struct sending *sending, struct ppu_upload *upload,
                              struct ppu_error *err)
{
    const struct ppu_destination *destination = sending->destination;
    bool has_arrived = upload->state == PPU_UPLOAD_ARRIVED_BEFORE;
    if (upload->is_only_listed || upload->state == PPU_UPLOAD_FAILED ||
        (size_t)__builtin_popcount(upload->done_sinks) == destination->sinks.count) {
        return PPU_OK;
    }
    pthread_mutex_lock(&sending->lock);
    bool is_due = !sending->uploads_have_ended && !has_arrived && !upload->stays_local;
    /* Once one has moved to the present, the rest follow it, so that times still rise. Captures
     * have no order, and the views of one must keep their common time. */
    bool is_overtaken =
        sending->collisions && !destination->options->keep_time && !upload->capture_name;
    pthread_mutex_unlock(&sending->lock);
    if (is_overtaken && !upload->is_resumed) {
        PPU_TRY(restamp(sending, upload, &(unsigned){0}, err));
    }
    PPU_AUTO(ppu_request_free) struct ppu_request request = {0};
    PPU_TRY(ppu_request_make(sending->batch, upload, &request, err));
    upload->size = request.message.bytes.size;
    if (destination->options->dry_run) {
        upload->state = has_arrived ? upload->state : PPU_UPLOAD_DRY_RUN;
        return PPU_OK;
    }
    if (send_locally(destination, upload, &request, err) != PPU_OK) {
        record_failure(sending, &sending->first_local_failure, err, false);
        upload->problem = upload->stays_local ? "a local sink failed" : NULL;
    }
    if (is_due) {
        upload_one(sending, upload, &request);
    }
    upload->state = upload->stays_local ? PPU_UPLOAD_LOCAL_ONLY : upload->state;
    return PPU_OK;
}

static void work_on(void *context, void *item)
{
    struct sending *sending = context;
    struct ppu_error err;
    if (send_upload(sending, *(struct ppu_upload **)item, &err) != PPU_OK) {
        record_failure(sending, &sending->first_upload_failure, &err, true);
    }
}

static ppu_status announce(struct sending *sending, struct ppu_error *err)
{
    struct ppu_destination *destination = sending->destination;
    const struct ppu_uploads *uploads = sending->batch->uploads;
    size_t before = ppu_uploads_count(uploads, PPU_UPLOAD_ARRIVED_BEFORE);
    for (size_t i = 0; i < uploads->count; i++) {
        sending->total +=
            uploads->items[i].state == PPU_UPLOAD_NOT_SENT && !uploads->items[i].stays_local;
    }
    if (destination->must_record_version) {
        destination->must_record_version = false;
        PPU_TRY(ppu_journal_set(destination->journal, "version",
                                destination->options->deployment.service, destination->version,
                                err));
    }
    if (before) {
        ppu_say(&destination->observer->notes,
                "Skipping %zu profile(s) that the journal has as already uploaded", before);
    }
    if (destination->remote && destination->options->is_bulk) {
        ppu_say(&destination->observer->notes, "Will upload %zu profile(s)", sending->total);
    }
    return PPU_OK;
}

static ppu_status send_all(struct sending *sending, struct ppu_error *err)
{
    const struct ppu_destination *destination = sending->destination;
    const struct ppu_notes *notes = &destination->observer->notes;
    const struct ppu_uploads *uploads = sending->batch->uploads;
    if (destination->remote) {
        sending->uploads_have_ended =
            destination->remote->kind->ready(destination->remote->state,
                                             &sending->first_upload_failure) != PPU_OK;
    }
    /* Outcomes are recorded as they happen, so that none is lost when the run stops. */
    struct ppu_ordered_work work = {.context = sending,
                                    .item_size = sizeof(struct ppu_upload *),
                                    .next = take_upload,
                                    .work = work_on,
                                    .cancel = destination->observer->cancel};
    ppu_status status = ppu_ordered_run(&work, destination->options->parallel, err);
    if (sending->collisions && destination->options->keep_time) {
        ppu_note(notes,
                 "the server already had a profile at the time of %zu of these, so they went in "
                 "microseconds later",
                 sending->collisions);
    }
    if (sending->first_upload_failure.status && sending->first_local_failure.status) {
        ppu_warn(notes, "%s", sending->first_local_failure.message);
    }
    PPU_TRY(ppu_error_pass_on(&sending->first_upload_failure, err));
    PPU_TRY(ppu_error_pass_on(&sending->first_local_failure, err));
    if (uploads->count && ppu_uploads_count(uploads, PPU_UPLOAD_FAILED) == uploads->count) {
        return ppu_fail(err, PPU_REFUSED, NULL, "every profile was refused");
    }
    /* A signal that came during the last upload stopped nothing. */
    return status == PPU_INTERRUPTED && sending->next == uploads->count ? PPU_OK : status;
}

ppu_status ppu_batch_send(struct ppu_batch *batch, struct ppu_error *err)
{
    struct sending sending = {
        .batch = batch, .destination = batch->destination, .lock = PTHREAD_MUTEX_INITIALIZER};
    PPU_TRY(announce(&sending, err));
    batch->has_begun_sending = true;
    ppu_status status = send_all(&sending, err);
    /* What has arrived gets its links after a failure too, but that failure stays the error. */
    struct ppu_error lesser;
    struct ppu_error *later_err = status == PPU_OK ? err : &lesser;
    ppu_status told = ppu_batch_link(batch, later_err);
    bool is_dry_run = batch->destination->options->dry_run;
    if (is_dry_run && told == PPU_OK) {
        told = ppu_batch_tell_plan(batch, later_err);
    } else if (!is_dry_run && status != PPU_OK && batch->destination->remote) {
        ppu_batch_tell_failure(batch);
    }
    return status == PPU_OK ? told : status;
}
