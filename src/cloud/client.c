#include "cloud/client.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "cloud/retry.h"
#include "profile/units.h"

/* A NAT may forget an idle connection, and servers allow no pings on one. */
#define LONGEST_TRUSTED_SILENCE (30 * PPU_SECOND)

enum { SLOWEST_BYTES_PER_SECOND = 128 * 1024 };

static bool is_listing(const struct ppu_call *call)
{
    return strcmp(call->method, PPU_LIST_METHOD) == 0;
}

/* Google's deadlines, with more for a large request on a slow line. */
static int64_t timeout_of(const struct ppu_client *client, const struct ppu_call *call)
{
    int64_t seconds =
        is_listing(call) ? 130 : 30 + (int64_t)call->request.size / SLOWEST_BYTES_PER_SECOND;
    return client->timeout ? client->timeout : seconds * PPU_SECOND;
}

static ppu_status explain(const struct ppu_client *client, const struct ppu_call *call,
                          struct ppu_error *err)
{
    const char *quota_project = client->auth ? ppu_auth_quota_project(client->auth) : NULL;
    bool names_identity = client->auth && (call->refusal.code == PPU_RPC_PERMISSION_DENIED ||
                                           call->refusal.code == PPU_RPC_UNAUTHENTICATED);
    struct ppu_caller caller = {
        .address = client->address,
        .project = client->project,
        .identity = names_identity ? ppu_auth_identity(client->auth) : "the caller",
        .quota_project = quota_project ? quota_project : "",
        .proxy = ppu_channel_proxy(client->channel),
        .direct_federation = client->auth && ppu_auth_is_direct_federation(client->auth),
        .listing = is_listing(call)};
    return ppu_refusal_explain(&call->refusal, &caller, err);
}

/* A server may quote the request, and its words are shown to the user. */
static void mask_token(char *text, struct ppu_buffer *token)
{
    enum { SHORTEST_MASKED = 8 };
    for (char *found; token->size >= SHORTEST_MASKED &&
                      (found = memmem(text, strlen(text), token->data, SHORTEST_MASKED));) {
        for (size_t i = 0; i < token->size && found[i] == token->data[i]; i++) {
            found[i] = found[i] == '*' ? '#' : '*';
        }
    }
}

static ppu_status attempt(const struct ppu_client *client, struct ppu_call *call,
                          struct ppu_buffer *token, struct ppu_error *err)
{
    PPU_AUTO_BUFFER routing = {0};
    PPU_AUTO(ppu_secret_free) struct ppu_buffer bearer = {0};
    ppu_buffer_puts(&routing, "parent=projects%2F");
    ppu_escape_url(&routing, ppu_bytes_of(client->project), "-._");
    ppu_buffer_reserve(&bearer, strlen("Bearer ") + token->size);
    ppu_buffer_puts(&bearer, "Bearer ");
    ppu_buffer_add(&bearer, ppu_buffer_bytes(token));
    PPU_TRY(ppu_buffer_check(&routing, err));
    PPU_TRY(ppu_buffer_check(&bearer, err));
    struct ppu_rpc rpc = {.method = call->method,
                          .headers = {{"x-goog-request-params", ppu_buffer_text(&routing)}},
                          .request = call->request,
                          .timeout = timeout_of(client, call),
                          .cancel = client->cancel};
    if (client->auth) {
        const char *quota_project = ppu_auth_quota_project(client->auth);
        rpc.headers[1] = (struct ppu_pair){"authorization", ppu_buffer_text(&bearer)};
        rpc.headers[2] =
            (struct ppu_pair){quota_project ? "x-goog-user-project" : NULL, quota_project};
    } else if (call->local_sources) {
        rpc.headers[1] = (struct ppu_pair){PPU_SOURCES_HEADER, call->local_sources};
    }
    call->attempts++;
    call->reply.size = 0;
    ppu_channel_redial(client->channel, PPU_MIN(rpc.timeout, LONGEST_TRUSTED_SILENCE));
    bool was_sent = ppu_channel_call(client->channel, &rpc, &call->reply, &call->refusal);
    int code = call->refusal.code;
    if (code == PPU_RPC_OK) {
        return is_listing(call) ? ppu_buffer_check(&call->reply, err) : PPU_OK;
    }
    if (code == PPU_RPC_ALREADY_EXISTS && (call->sent_before || call->may_have_arrived)) {
        return PPU_OK;
    }
    call->may_have_arrived |=
        was_sent &&
        (code == PPU_RPC_UNAVAILABLE || code == PPU_RPC_DEADLINE_EXCEEDED ||
         code == PPU_RPC_CANCELLED || code == PPU_RPC_UNKNOWN || code == PPU_RPC_INTERNAL);
    PPU_TRY(ppu_cancel_check(client->cancel, err));
    mask_token(call->refusal.message, token);
    mask_token(call->refusal.details, token);
    return explain(client, call, err);
}

struct failures {
    unsigned count;
    int64_t first_at;
};

/* Returns the failure in `err` if there is no time left for another attempt. */
static ppu_status wait_to_retry(const struct ppu_client *client, const struct ppu_refusal *refusal,
                                struct failures *failures, struct ppu_error *err)
{
    int64_t now = ppu_clock_steady();
    failures->first_at = failures->count++ ? failures->first_at : now;
    struct ppu_retry_state state = {.failures = failures->count,
                                    .since_first_failure = now - failures->first_at,
                                    .retry_for = client->retry_for,
                                    .random = ppu_random()};
    int64_t wait = 0;
    enum ppu_retry_verdict verdict = ppu_retry_decide(refusal, state, &wait);
    if (verdict == PPU_RETRY_DELAY_TOO_LONG) {
        ppu_error_hint(err,
                       "the server asks for a wait of %s, which is more than -retry_for leaves; "
                       "raise it, or come back then",
                       ppu_amount_text(refusal->retry_delay, "ns").text);
        return err->status;
    }
    if (verdict == PPU_RETRY_OUT_OF_TIME) {
        if (failures->count > 1) {
            ppu_error_prefix(err, "gave up after %u attempts", failures->count);
        }
        return err->status;
    }
    ppu_say(client->notes, "Retrying in %s after %s", ppu_amount_text(wait, "ns").text,
            err->message);
    ppu_sleep(client->cancel, wait);
    return ppu_cancel_check(client->cancel, err);
}

ppu_status ppu_client_authorize(const struct ppu_client *client, struct ppu_error *err)
{
    PPU_AUTO(ppu_secret_free) struct ppu_buffer token = {0};
    for (struct failures failures = {0};;) {
        ppu_status status = client->auth ? ppu_auth_token(client->auth, NULL, &token, err) : PPU_OK;
        if (status != PPU_TRANSIENT) {
            return status;
        }
        PPU_TRY(wait_to_retry(client, &(struct ppu_refusal){0}, &failures, err));
    }
}

bool ppu_call_timed_out(const struct ppu_call *call)
{
    return call->refusal.code == PPU_RPC_DEADLINE_EXCEEDED && call->may_have_arrived;
}

ppu_status ppu_client_call(const struct ppu_client *client, struct ppu_call *call,
                           struct ppu_error *err)
{
    PPU_AUTO(ppu_secret_free) struct ppu_buffer token = {0};
    PPU_AUTO(ppu_secret_free) struct ppu_buffer rejected = {0};
    for (struct failures failures = {0};;) {
        if (client->pace) {
            client->pace(client->pace_context);
        }
        PPU_TRY(ppu_cancel_check(client->cancel, err));
        call->refusal = (struct ppu_refusal){0};
        ppu_status status =
            client->auth
                ? ppu_auth_token(client->auth, rejected.size ? ppu_buffer_text(&rejected) : NULL,
                                 &token, err)
                : PPU_OK;
        status = status == PPU_OK ? attempt(client, call, &token, err) : status;
        if (call->refusal.code == PPU_RPC_UNAUTHENTICATED && token.size && !rejected.size) {
            ppu_detail(client->notes, "the token was refused; getting a new one");
            rejected = ppu_buffer_take(&token);
            continue;
        }
        if (status != PPU_TRANSIENT || (call->ends_at_timeout && ppu_call_timed_out(call))) {
            return status;
        }
        PPU_TRY(wait_to_retry(client, &call->refusal, &failures, err));
    }
}
