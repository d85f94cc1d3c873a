/* Reaches the components of a grab, and fetches from them. */
#include "base/clock.h"
#include "capture/grab_plan.h"
#include "net/http.h"

#include <stdio.h>

#define HEALTH_POLL (100 * PPU_MILLISECOND)
#define REOPEN_PAUSE (400 * PPU_MILLISECOND)
#define HEALTH_TIMEOUT (5 * PPU_SECOND)

enum { LARGEST_HEALTH_PAGE = 1 << 20 };

void ppu_grab_session_free(struct ppu_grab_session *session)
{
    ppu_tunnel_close(&session->tunnel);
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

static ppu_status refuse_tunnel(const struct ppu_grab_session *session,
                                const struct ppu_error *silence, struct ppu_error *err)
{
    if (!session->tunnel.has_opened && ppu_tunnel_has_ended(&session->tunnel)) {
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
static ppu_status wait_until_ready(struct ppu_grab_session *session, struct ppu_error *err)
{
    PPU_AUTO_BUFFER ca_pem = {0};
    struct ppu_http_request request;
    PPU_TRY(ppu_http_request_for_source(&session->fetching->access, &ca_pem, &request, err));
    request.url = session->health_url;
    request.timeout = HEALTH_TIMEOUT;
    request.max_size = LARGEST_HEALTH_PAGE;
    struct ppu_tunnel *tunnel = &session->tunnel;
    int64_t deadline = ppu_clock_steady() + session->grab->wait;
    for (bool has_told = false;; ppu_sleep(request.cancel, HEALTH_POLL)) {
        long status = 0;
        struct ppu_error silence = {.message = "its port is not open"};
        bool is_open = !tunnel->leader || ppu_tunnel_has_opened(tunnel);
        PPU_TRY(is_open ? ask_health(&request, &status, &silence, err)
                        : ppu_cancel_check(request.cancel, err));
        bool is_late = ppu_clock_steady() >= deadline;
        if (status ? status < 500 : !tunnel->leader) {
            return PPU_OK;
        }
        /* kubectl ends at the first connection that the far end refuses. */
        if (!status && !is_late && is_open && ppu_tunnel_has_ended(tunnel)) {
            ppu_sleep(request.cancel, REOPEN_PAUSE);
            PPU_TRY(ppu_tunnel_open(&session->grab->tunnel, tunnel, err));
        } else if (!status && (is_late || ppu_tunnel_has_ended(tunnel))) {
            return refuse_tunnel(session, &silence, err);
        }
        if (is_late) {
            ppu_warn(&session->observer->notes, "/healthz still answers HTTP %ld; profiling anyway",
                     status);
            return PPU_OK;
        }
        if (status && !has_told) {
            ppu_say(&session->observer->notes, "Waiting for /healthz, which answers HTTP %ld",
                    status);
            has_told = true;
        }
    }
}

ppu_status ppu_grab_reach(struct ppu_grab_session *session, struct ppu_error *err)
{
    const char *base = session->grab->url;
    char local_end[sizeof "http://127.0.0.1:65535"];
    if (ppu_tunnel_count_ways(&session->grab->tunnel)) {
        PPU_TRY(ppu_tunnel_open(&session->grab->tunnel, &session->tunnel, err));
        snprintf(local_end, sizeof local_end, "http://127.0.0.1:%u", session->tunnel.port);
        base = local_end;
        ppu_say(&session->observer->notes, "Waiting for %s to open a tunnel",
                session->tunnel.program);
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
    for (size_t i = 0; i < plan->items.count; i++) {
        const struct ppu_grab_item *item = &plan->items.items[i];
        session->fetches[item->request].seconds =
            item->is_interval ? session->grab->counter_seconds : 0;
    }
    if (!base) {
        return PPU_OK;
    }
    session->health_url = ppu_grab_plan_url(plan, base, "healthz");
    return session->health_url ? wait_until_ready(session, err) : ppu_out_of_memory(err);
}

ppu_status ppu_grab_reach_again(struct ppu_grab_session *session, struct ppu_error *err)
{
    struct ppu_tunnel *tunnel = &session->tunnel;
    if (!tunnel->program || (tunnel->leader && !ppu_tunnel_has_ended(tunnel))) {
        return PPU_OK;
    }
    ppu_say(&session->observer->notes, "The tunnel has ended; starting %s again", tunnel->program);
    PPU_TRY(ppu_tunnel_open(&session->grab->tunnel, tunnel, err));
    return wait_until_ready(session, err);
}

ppu_status ppu_grab_fetch(struct ppu_grab_session *session, struct ppu_error *err)
{
    for (size_t i = 0; i < session->plan.requests.count; i++) {
        ppu_fetch_free(&session->fetches[i]);
        session->fetches[i].is_due = true;
    }
    return ppu_url_fetch_due(session->fetches, session->plan.requests.count, session->fetching,
                             (struct ppu_fetch_listener){0}, session->observer, err);
}

ppu_status ppu_grab_reply(const struct ppu_grab_session *session, const struct ppu_grab_item *item,
                          struct ppu_bytes *body, struct ppu_error *err)
{
    const struct ppu_fetch *fetch = &session->fetches[item->request];
    *body = ppu_buffer_bytes(&fetch->body);
    if (fetch->err.status == PPU_OK && body->size) {
        return PPU_OK;
    }
    *err = fetch->err;
    if (err->status == PPU_OK) {
        ppu_error_set(err, PPU_BAD_PROFILE, NULL, "the reply is empty");
    }
    ppu_error_prefix(err, "%s: %s", item->component, fetch->shown ? fetch->shown : item->what);
    if (item->is_interval && !*err->hint) {
        ppu_error_hint(err, "if the server or a proxy ends long requests, give a shorter -seconds");
    }
    if (err->status == PPU_TRANSIENT) {
        ppu_tunnel_explain(&session->tunnel, err);
    }
    return err->status;
}
