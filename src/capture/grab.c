#include "capture/grab.h"

#include "capture/grab_plan.h"
#include "capture/keep.h"
#include "net/http.h"
#include "pipeline/uploader.h"

#include <stdio.h>

#define HEALTH_POLL (100 * PPU_MILLISECOND)
#define HEALTH_TIMEOUT (5 * PPU_SECOND)

enum { LARGEST_HEALTH_PAGE = 1 << 20 };

struct session {
    const struct ppu_grab_options *grab;
    const struct ppu_notes *notes;
    struct ppu_options options;
    struct ppu_grab_plan plan;
    struct ppu_uploader *uploader;
    struct ppu_tunnel tunnel;
    struct ppu_fetch *fetches; /* One for each request of the plan. */
    int64_t start_time;
    struct ppu_report *report;
    size_t delivered;
    struct ppu_error failure; /* The first. */
};

static void drop_session(struct session *session)
{
    ppu_tunnel_close(&session->tunnel);
    ppu_uploader_free(session->uploader);
    for (size_t i = 0; session->fetches && i < session->plan.requests.count; i++) {
        ppu_fetch_free(&session->fetches[i]);
    }
    free(session->fetches);
    ppu_grab_plan_free(&session->plan);
}

/* `*http_status` stays 0, and `silence` says why, if nothing answers. */
static ppu_status ask_health(const struct ppu_http_request *request, long *http_status,
                             struct ppu_error *silence, struct ppu_error *err)
{
    PPU_AUTO_REPLY reply = {0};
    ppu_status status = ppu_http_send(request, &reply, silence);
    *http_status = status == PPU_OK ? reply.status : status == PPU_LIMIT ? 200 : 0;
    return status == PPU_NO_MEMORY ? ppu_out_of_memory(err)
                                   : ppu_cancel_check(request->cancel, err);
}

static ppu_status refuse_tunnel(const struct session *session, const struct ppu_error *silence,
                                struct ppu_error *err)
{
    if (ppu_tunnel_has_ended(&session->tunnel)) {
        ppu_error_set(err, PPU_FAILED,
                      "check that it connects without asking anything; -tunnel_arg passes options",
                      "the tunnel ended before it was ready");
    } else {
        ppu_error_set(err, PPU_FAILED, "check -remote_port; -wait gives it longer",
                      "nothing answers on port %zu through the tunnel (%.200s)",
                      session->grab->tunnel.remote_port, silence->message);
    }
    ppu_tunnel_explain(&session->tunnel, err);
    return PPU_FAILED;
}

/* Any answer shows that the way is open. One below 500 means healthy, or that it is not served. */
static ppu_status wait_until_ready(struct session *session, const char *base, struct ppu_error *err)
{
    PPU_AUTO_BUFFER ca_pem = {0};
    struct ppu_http_request request;
    PPU_TRY(ppu_http_request_for_source(&session->options.access, &ca_pem, &request, err));
    request.url = ppu_grab_plan_url(&session->plan, base, "healthz");
    request.timeout = HEALTH_TIMEOUT;
    request.max_size = LARGEST_HEALTH_PAGE;
    if (!request.url) {
        return ppu_out_of_memory(err);
    }
    int64_t deadline = ppu_clock_steady() + session->grab->wait;
    for (bool has_told = false;; ppu_sleep(request.cancel, HEALTH_POLL)) {
        long status = 0;
        struct ppu_error silence;
        PPU_TRY(ask_health(&request, &status, &silence, err));
        bool is_late = ppu_clock_steady() >= deadline;
        if (status ? status < 500 : !session->tunnel.leader) {
            return PPU_OK;
        }
        if (!status && (is_late || ppu_tunnel_has_ended(&session->tunnel))) {
            return refuse_tunnel(session, &silence, err);
        }
        if (is_late) {
            ppu_warn(session->notes, "/healthz still answers HTTP %ld; profiling anyway", status);
            return PPU_OK;
        }
        if (status && !has_told) {
            ppu_say(session->notes, "Waiting for /healthz, which answers HTTP %ld", status);
            has_told = true;
        }
    }
}

static ppu_status reach(struct session *session, struct ppu_error *err)
{
    const char *base = session->grab->url;
    char local_end[sizeof "http://127.0.0.1:65535"];
    if (ppu_tunnel_count_ways(&session->grab->tunnel)) {
        PPU_TRY(ppu_tunnel_open(&session->grab->tunnel, &session->tunnel, err));
        snprintf(local_end, sizeof local_end, "http://127.0.0.1:%u", session->tunnel.port);
        base = local_end;
        ppu_say(session->notes, "Waiting for %s to open a tunnel", session->tunnel.program);
    }
    struct ppu_grab_plan *plan = &session->plan;
    session->fetches = ppu_calloc(plan->requests.count, sizeof *session->fetches);
    if (!session->fetches) {
        return ppu_out_of_memory(err);
    }
    for (size_t i = 0; i < plan->requests.count; i++) {
        session->fetches[i].source = ppu_grab_plan_url(plan, base, plan->requests.items[i]);
        if (!session->fetches[i].source) {
            return ppu_out_of_memory(err);
        }
    }
    return base ? wait_until_ready(session, base, err) : PPU_OK;
}

/* `*is_safe` tells whether the profile is somewhere, whatever else failed. */
static ppu_status deliver_profile(struct session *session, const struct ppu_grab_item *item,
                                  const char *name, bool *is_safe, struct ppu_error *err)
{
    const struct ppu_fetch *fetch = &session->fetches[item->request];
    struct ppu_memory_source source = {name, ppu_buffer_bytes(&fetch->body), fetch->url,
                                       fetch->variant};
    struct ppu_options options = session->options;
    options.sources = (struct ppu_sources){.in_memory = &source, .in_memory_count = 1};
    options.capture_name = name;
    options.service = item->service;
    options.type = item->type;
    options.sample_index = item->column;
    options.sinks.upload &= item->uploads;
    options.keep_going = false; /* This failure must be seen here, to keep the capture. */
    PPU_AUTO(ppu_report_free) struct ppu_report part = {0};
    ppu_status status = ppu_uploader_run(session->uploader, &options, &part, err);
    *is_safe = ppu_report_is_safe(&part);
    bool upload_failed = *is_safe && !ppu_report_count(&part, PPU_UPLOAD_ARRIVED);
    if (upload_failed && (status == PPU_TRANSIENT || status == PPU_AUTH)) {
        /* Each further upload would wait out its retries too. */
        ppu_warn(session->notes, "an upload failed, so any further profiles are only saved");
        session->options.sinks.upload = false;
    }
    PPU_TRY(ppu_report_add(session->report, &part, err));
    return status;
}

static ppu_status deliver(struct session *session, const struct ppu_grab_item *item,
                          const char *name, struct ppu_error *err)
{
    const struct ppu_fetch *fetch = &session->fetches[item->request];
    struct ppu_bytes body = ppu_buffer_bytes(&fetch->body);
    if (fetch->err.status != PPU_OK || !body.size) {
        *err = fetch->err;
        if (err->status == PPU_OK) {
            ppu_error_set(err, PPU_BAD_PROFILE, NULL, "the reply is empty");
        }
        ppu_error_prefix(err, "%s: %s", item->component, fetch->shown ? fetch->shown : item->what);
        if (err->status == PPU_TRANSIENT) {
            ppu_tunnel_explain(&session->tunnel, err);
        }
        return err->status;
    }
    bool is_safe = false;
    ppu_status status =
        item->type ? deliver_profile(session, item, name, &is_safe, err)
                   : ppu_uploader_deliver_trace(session->uploader, name, item->service, body, err);
    if (status != PPU_OK && !is_safe) {
        ppu_capture_keep(name, body, err);
    }
    return status;
}

/* One error ends the run, so the others show as warnings. */
static void record_failure(struct session *session, const char *name, const struct ppu_error *err)
{
    struct ppu_error ignored;
    bool is_listed = ppu_report_skip(session->report, name, err->message, true, &ignored) == PPU_OK;
    bool is_passed_over = session->options.keep_going && is_listed &&
                          err->status != PPU_NO_MEMORY && err->status != PPU_INTERRUPTED;
    if (is_passed_over || session->failure.status != PPU_OK) {
        ppu_warn(session->notes, "%s", err->message);
    } else {
        session->failure = *err;
    }
}

static void deliver_all(struct session *session)
{
    bool was_cut_short = session->failure.status != PPU_OK;
    for (size_t i = 0; i < session->plan.items.count; i++) {
        const struct ppu_grab_item *item = &session->plan.items.items[i];
        if (was_cut_short && !session->fetches[item->request].body.size) {
            continue;
        }
        PPU_AUTO_FREE char *name =
            ppu_capture_name(item->component, item->what, session->start_time);
        struct ppu_error err;
        ppu_status status = name ? deliver(session, item, name, &err) : ppu_out_of_memory(&err);
        if (status == PPU_OK) {
            session->delivered++;
        } else {
            record_failure(session, name ? name : item->component, &err);
        }
    }
}

static ppu_status fetch_and_deliver(struct session *session, struct ppu_error *err)
{
    const struct ppu_options *options = &session->options;
    struct ppu_fetch_options how = {&options->access, options->seconds, options->read.max_size,
                                    false};
    session->start_time = ppu_clock_now();
    session->failure.status = ppu_url_fetch_all(session->fetches, session->plan.requests.count,
                                                &how, session->notes, &session->failure);
    /* Even after a stop request, which then only keeps what has come. */
    deliver_all(session);
    if (session->failure.status == PPU_OK && session->delivered) {
        return PPU_OK;
    }
    for (size_t i = 0; i < session->report->links.count; i++) {
        ppu_say(session->notes, "What arrived: %s", session->report->links.items[i]);
    }
    *err = session->failure;
    return err->status ? err->status : ppu_fail(err, PPU_FAILED, NULL, "every profile failed");
}

ppu_status ppu_grab(const struct ppu_grab_options *grab, const struct ppu_options *options,
                    const struct ppu_observer *observer, struct ppu_report *report,
                    struct ppu_error *err)
{
    PPU_AUTO(drop_session)
    struct session session = {
        .grab = grab, .notes = &observer->notes, .options = *options, .report = report};
    struct ppu_sink_options *sinks = &session.options.sinks;
    sinks->upload &= sinks->connection.project || sinks->connection.local_folder;
    sinks->save_folder = sinks->save_folder ? sinks->save_folder : ".";
    PPU_TRY(ppu_grab_plan_make(grab, &session.plan, err));
    PPU_TRY(ppu_uploader_new(&session.options, observer, &session.uploader, err));
    PPU_TRY(ppu_uploader_ready(session.uploader, err));
    PPU_TRY(ppu_capture_check_saving(sinks, err));
    if (sinks->upload && grab->views[PPU_GRAB_MUTEX] && grab->views[PPU_GRAB_BLOCK]) {
        ppu_note(session.notes, "mutex and block profiles must not be added up, so they go to "
                                "services that end in -mutex and -block");
    }
    PPU_TRY(reach(&session, err));
    return fetch_and_deliver(&session, err);
}
