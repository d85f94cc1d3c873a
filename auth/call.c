#include "auth/call.h"

#include "base/text.h"
#include "net/backoff.h"
#include "net/base64.h"
#include "net/headers.h"
#include "net/uri.h"

enum { MOST_ATTEMPTS = 4, USUAL_LIFETIME_SECONDS = 3600, LONGEST_LIFETIME_SECONDS = 12 * 3600 };

void ppu_auth_call_free(struct ppu_auth_call *call)
{
    ppu_secret_names_free(&call->headers);
    ppu_secret_names_free(&call->secrets);
    ppu_secret_free(&call->body);
    ppu_http_reply_free(&call->reply);
}

void ppu_token_free(struct ppu_token *token)
{
    ppu_secret_free(&token->value);
}

void ppu_auth_call_hide(struct ppu_auth_call *call, const char *secret)
{
    call->failed |= !ppu_names_add(&call->secrets, secret);
}

void ppu_auth_call_header(struct ppu_auth_call *call, const char *name, const char *value)
{
    PPU_AUTO_SECRET line = {0};
    ppu_buffer_printf(&line, "%s: %s", name, value);
    call->failed |= line.failed || !ppu_names_add(&call->headers, ppu_buffer_text(&line));
}

void ppu_auth_call_secret_header(struct ppu_auth_call *call, const char *name, const char *value)
{
    const char *after_scheme = strrchr(value, ' ');
    ppu_auth_call_hide(call, after_scheme ? after_scheme + 1 : value);
    ppu_auth_call_header(call, name, value);
}

void ppu_auth_call_basic_login(struct ppu_auth_call *call, const char *user, const char *password)
{
    PPU_AUTO_SECRET login = {0};
    PPU_AUTO_SECRET value = {0};
    ppu_buffer_printf(&login, "%s:%s", user, password);
    ppu_buffer_puts(&value, "Basic ");
    ppu_base64_encode(&value, ppu_buffer_bytes(&login));
    call->failed |= login.failed || value.failed;
    ppu_auth_call_hide(call, password);
    ppu_auth_call_secret_header(call, "Authorization", ppu_buffer_text(&value));
}

void ppu_auth_call_field(struct ppu_auth_call *call, const char *name, const char *value)
{
    if (!call->method) {
        call->method = "POST";
        ppu_auth_call_header(call, "Content-Type", "application/x-www-form-urlencoded");
    }
    ppu_buffer_printf(&call->body, "%s%s=", call->body.size ? "&" : "", name);
    ppu_escape_url(&call->body, ppu_bytes_of(value), "-._~");
}

void ppu_auth_call_secret_field(struct ppu_auth_call *call, const char *name, const char *value)
{
    ppu_auth_call_field(call, name, value);
    const char *before_encoded = strrchr(ppu_buffer_text(&call->body), '=');
    ppu_auth_call_hide(call, value);
    ppu_auth_call_hide(call, before_encoded ? before_encoded + 1 : "");
}

ppu_status ppu_auth_call_check_url(const char *url, const char *field, enum ppu_auth_peer peer,
                                   struct ppu_error *err)
{
    PPU_AUTO_URI uri = {0};
    PPU_TRY_AT(ppu_uri_parse(url, &uri, err), err, "%s", field);
    if (peer == PPU_PEER_TOKEN_SERVICE && !uri.tls && !ppu_host_is_loopback(uri.host)) {
        return ppu_fail(err, PPU_AUTH, "use an https:// URL",
                        "%s: credentials are not sent over plain http to %s", field, uri.host);
    }
    return PPU_OK;
}

static ppu_status send_with_retries(struct ppu_auth_call *call, const char *shown,
                                    struct ppu_error *err)
{
    const struct ppu_http_request request = {
        .method = call->method,
        .url = call->url,
        .headers = &call->headers,
        .body = ppu_buffer_bytes(&call->body),
        .timeout = (call->peer == PPU_PEER_METADATA ? 5 : 30) * PPU_SECOND,
        .max_size = PPU_MOST_SECRET_BYTES,
        .never_proxy = call->peer == PPU_PEER_METADATA,
        .ca_pem = ppu_buffer_bytes(&call->setup->ca_pem),
        .cancel = call->setup->cancel,
    };
    int64_t last_start = ppu_clock_steady() + PPU_MIN(call->setup->retry_for, 45 * PPU_SECOND);
    for (unsigned attempt = 1;; attempt++) {
        ppu_detail(call->setup->notes, "%s at %s", call->purpose, shown);
        ppu_status status = ppu_http_send(&request, &call->reply, err);
        if (status == PPU_OK && call->reply.status != 200) {
            status = ppu_auth_call_explain_refusal(call, err);
        }
        if (status != PPU_TRANSIENT) {
            return status;
        }
        int64_t asked = ppu_http_retry_after(&call->reply);
        if (attempt == MOST_ATTEMPTS || ppu_clock_steady() + asked >= last_start) {
            return ppu_fail(err, PPU_TRANSIENT,
                            *err->hint ? err->hint : "check the network, and try again",
                            "%s (tried %u time%s)", err->message, attempt, attempt > 1 ? "s" : "");
        }
        ppu_detail(call->setup->notes, "trying again after: %s", err->message);
        int64_t backoff = ppu_backoff(attempt, 400 * PPU_MILLISECOND, 4 * PPU_SECOND, ppu_random());
        ppu_sleep(request.cancel, PPU_MAX(backoff, asked));
        PPU_TRY(ppu_cancel_check(request.cancel, err));
    }
}

ppu_status ppu_auth_call_send(struct ppu_auth_call *call, struct ppu_error *err)
{
    PPU_TRY(ppu_auth_call_check_url(call->url, call->purpose, call->peer, err));
    PPU_AUTO_URI uri = {0};
    PPU_TRY(ppu_uri_parse(call->url, &uri, err));
    /* The path and the query of a credential_source URL may hold secrets. */
    PPU_AUTO_BUFFER shown = {0};
    ppu_uri_add_origin(&shown, &uri, false);
    ppu_buffer_puts(&shown, call->peer == PPU_PEER_SUBJECT ? "" : uri.path);
    if (call->failed || call->body.failed || shown.failed) {
        return ppu_out_of_memory(err);
    }
    const char *where = ppu_buffer_text(&shown);
    PPU_TRY_AT(send_with_retries(call, where, err), err, "%s at %s", call->purpose, where);
    return PPU_OK;
}

ppu_status ppu_auth_call_send_for_json(struct ppu_auth_call *call, json_t **reply,
                                       struct ppu_error *err)
{
    PPU_TRY(ppu_auth_call_send(call, err));
    if (ppu_json_parse(ppu_buffer_bytes(&call->reply.body), reply, err) != PPU_OK) {
        return ppu_fail(err, PPU_AUTH, "a proxy or a login page may be answering instead",
                        "%s: the reply is %s", call->purpose, err->message);
    }
    return PPU_OK;
}

ppu_status ppu_token_set(struct ppu_token *token, const char *value, int64_t seconds,
                         struct ppu_error *err)
{
    struct ppu_bytes trimmed = ppu_bytes_trim(ppu_bytes_of(value));
    if (!ppu_is_header_word(trimmed)) {
        return ppu_fail(err, PPU_AUTH, NULL, "the reply holds no usable access token");
    }
    ppu_secret_set(&token->value, trimmed);
    token->lifetime = PPU_MAX(PPU_MIN(seconds, LONGEST_LIFETIME_SECONDS), 0) * PPU_SECOND;
    return ppu_buffer_check(&token->value, err);
}

ppu_status ppu_auth_call_send_for_token(struct ppu_auth_call *call, struct ppu_token *token,
                                        struct ppu_error *err)
{
    PPU_AUTO_JSON *reply = NULL;
    PPU_TRY(ppu_auth_call_send_for_json(call, &reply, err));
    int64_t seconds = ppu_json_number(reply, "expires_in", USUAL_LIFETIME_SECONDS);
    PPU_TRY_AT(ppu_token_set(token, ppu_json_text(reply, "access_token"), seconds, err), err, "%s",
               call->purpose);
    return PPU_OK;
}
