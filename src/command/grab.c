/* Runs `grab`. Each round fetches every profile of the plan, prepares each reply by itself, and
 * sends them as one batch. A reply that fails does not stop the others. */
#include "capture/grab_plan.h"
#include "capture/name.h"
#include "command/capture.h"
#include "command/keep.h"
#include "command/upload.h"
#include "format/format.h"

/* All replies go into one batch, so all are checked before the first is sent. All rounds share the
 * first four fields. */
struct round {
    const struct ppu_stage_options *options;
    struct ppu_grab_session *session;
    struct ppu_destination *destination;
    struct ppu_report *report;
    struct ppu_batch batch;
    struct ppu_names names; /* Each item of the plan has a name here. */
    size_t taken;
    struct ppu_error first_failure;
};

static void drop_round(struct round *round)
{
    ppu_batch_free(&round->batch);
    ppu_names_free(&round->names);
}

/* A server that does not know seconds=, such as Go before 1.15, answers with its totals since it
 * began. Only the lack of a duration tells those from an interval. */
static ppu_status check_interval(const struct round *round, const struct ppu_grab_item *item,
                                 const char *name, struct ppu_error *err)
{
    PPU_AUTO_BUFFER reply = {0};
    PPU_AUTO(ppu_loaded_free) struct ppu_loaded loaded = {0};
    ppu_buffer_add(&reply, ppu_buffer_bytes(&round->session->fetches[item->request].body));
    PPU_TRY(ppu_buffer_check(&reply, err));
    PPU_TRY_AT(ppu_format_load(&reply, &round->options->prepare.read, &loaded, NULL, err), err,
               "%s", name);
    if (loaded.profiles.items[0]->duration_nanos > 0) {
        return PPU_OK;
    }
    return ppu_fail(err, PPU_BAD_PROFILE,
                    "save two snapshots of one process, with -upload=false and without -seconds or "
                    "-every, and then upload their folder",
                    "%s: the server ignored seconds=, and answered with its totals since it began",
                    name);
}

static ppu_status prepare_reply(struct round *round, const struct ppu_grab_item *item,
                                const char *name, struct ppu_error *err)
{
    if (item->is_interval) {
        PPU_TRY(check_interval(round, item, name, err));
    }
    const struct ppu_fetch *fetch = &round->session->fetches[item->request];
    struct ppu_destination *destination = round->destination;
    struct ppu_memory_source source = {name, ppu_buffer_bytes(&fetch->body), fetch->origin};
    struct ppu_deployment deployment = {.service = item->service,
                                        .labels = destination->deployment->labels};
    struct ppu_prepare_job job = {
        .sources = &(struct ppu_sources){.in_memory = &source},
        .deployment = ppu_deployments_intern(&destination->deployments, &deployment),
        .type = item->type,
        .column = item->column,
        .capture.name = name};
    round->batch.stays_local = !item->uploads;
    struct ppu_consumer consumer = ppu_batch_consumer(&round->batch);
    return job.deployment ? ppu_prepare(&round->options->prepare, &job, &consumer,
                                        &round->report->observer, &round->report->source_log, err)
                          : ppu_out_of_memory(err);
}

static ppu_status take_reply(struct round *round, const struct ppu_grab_item *item,
                             const char *name, struct ppu_error *err)
{
    struct ppu_bytes body;
    PPU_TRY(ppu_grab_reply(round->session, item, &body, err));
    ppu_status status =
        item->type ? prepare_reply(round, item, name, err)
                   : ppu_destination_send_trace(round->destination, name, item->service, body, err);
    ppu_keep(NULL, (struct ppu_raw_capture){name, body, NULL}, status, err);
    return status;
}

/* One error ends the run, so the others show as warnings. */
static void record_failure(struct round *round, const char *name, const struct ppu_error *err)
{
    struct ppu_error ignored;
    bool is_listed = ppu_source_log_skip(&round->report->source_log, name, err->message, true,
                                         &ignored) == PPU_OK;
    bool is_passed_over = round->options->sources.keep_going && is_listed &&
                          err->status != PPU_NO_MEMORY && err->status != PPU_INTERRUPTED;
    if (is_passed_over || round->first_failure.status != PPU_OK) {
        ppu_warn(&round->report->observer.notes, "%s", err->message);
    } else {
        round->first_failure = *err;
    }
}

static void take_replies(struct round *round)
{
    const struct ppu_grab_session *session = round->session;
    bool was_cut_short = round->first_failure.status != PPU_OK;
    for (size_t i = 0; i < session->plan.items.count; i++) {
        const struct ppu_grab_item *item = &session->plan.items.items[i];
        struct ppu_error err;
        if (was_cut_short && !session->fetches[item->request].body.size) {
            continue;
        }
        if (take_reply(round, item, round->names.items[i], &err) == PPU_OK) {
            round->taken++;
        } else {
            record_failure(round, round->names.items[i], &err);
        }
    }
}

static ppu_status send_replies(struct round *round, struct ppu_error *err)
{
    const struct ppu_grab_session *session = round->session;
    ppu_status status = ppu_upload_send(round->options, &round->batch, round->report, err);
    for (size_t i = 0; i < round->names.count; i++) {
        const struct ppu_fetch *fetch = &session->fetches[session->plan.items.items[i].request];
        struct ppu_raw_capture raw = {round->names.items[i], ppu_buffer_bytes(&fetch->body), NULL};
        ppu_keep(&round->batch, raw, status, err);
    }
    return status;
}

static ppu_status name_items(struct round *round, struct ppu_error *err)
{
    int64_t now = ppu_clock_now();
    for (size_t i = 0; i < round->session->plan.items.count; i++) {
        const struct ppu_grab_item *item = &round->session->plan.items.items[i];
        if (!ppu_names_adopt(&round->names, ppu_capture_name(item->component, item->what, now))) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

/* Each round starts as a copy of `model`. */
static ppu_status grab_once(void *model, bool *is_last, struct ppu_error *err)
{
    PPU_AUTO(drop_round) struct round round = *(struct round *)model;
    struct ppu_grab_session *session = round.session;
    struct ppu_report *report = round.report;
    *is_last = false;
    PPU_TRY(ppu_grab_reach_again(session, err));
    PPU_TRY(name_items(&round, err));
    PPU_TRY(ppu_upload_begin(round.destination, report, &round.batch, err));
    round.batch.expected_variants = session->plan.variants;
    round.first_failure.status = ppu_grab_fetch(session, &round.first_failure);
    /* This runs after a stop request too, and then only keeps on disk what has come. */
    take_replies(&round);
    if (report->uploads.count && send_replies(&round, err) != PPU_OK) {
        record_failure(&round, "the uploads", err);
    } else if (round.first_failure.status != PPU_OK) {
        for (size_t i = 0; i < report->uploads.links.count; i++) {
            ppu_say(&report->observer.notes, "What arrived: %s", report->uploads.links.items[i]);
        }
    }
    PPU_TRY(ppu_error_pass_on(&round.first_failure, err));
    return round.taken ? PPU_OK : ppu_fail(err, PPU_FAILED, NULL, "every profile failed");
}

ppu_status ppu_grab(const struct ppu_grab_options *grab, const struct ppu_repeat_options *repeat,
                    const struct ppu_stage_options *options, struct ppu_report *report,
                    struct ppu_error *err)
{
    PPU_AUTO(ppu_destination_close) struct ppu_destination destination = {0};
    PPU_AUTO(ppu_grab_session_free)
    struct ppu_grab_session session = {grab, &options->prepare.fetch,
                                       .observer = &report->observer};
    PPU_TRY(ppu_grab_plan_make(grab, &session.plan, err));
    PPU_TRY(ppu_upload_open(options, &report->observer, &destination, err));
    PPU_TRY(ppu_destination_ready(&destination, err));
    PPU_TRY(ppu_grab_reach(&session, err));
    struct round model = {options, &session, &destination, .report = report};
    return ppu_repeat(repeat, grab_once, &model, report, err);
}
