#include "auth/hop.h"

#include "base/text.h"
#include "net/backoff.h"
#include "net/base64.h"
#include "net/uri.h"

#include <openssl/crypto.h>

enum { MOST_ATTEMPTS = 4, USUAL_LIFETIME_SECONDS = 3600, LONGEST_LIFETIME_SECONDS = 12 * 3600 };

static void wipe_names(struct ppu_names *names)
{
    for (size_t i = 0; i < names->count; i++) {
        OPENSSL_cleanse(names->items[i], strlen(names->items[i]));
    }
    ppu_names_free(names);
}

void ppu_hop_free(struct ppu_hop *hop)
{
    wipe_names(&hop->headers);
    wipe_names(&hop->secrets);
    ppu_secret_free(&hop->body);
    ppu_http_reply_free(&hop->reply);
}

void ppu_token_free(struct ppu_token *token)
{
    ppu_secret_free(&token->value);
}

static void add_secret(struct ppu_hop *hop, const char *secret)
{
    hop->failed |= !ppu_names_add(&hop->secrets, secret);
}

void ppu_hop_header(struct ppu_hop *hop, const char *name, const char *value)
{
    PPU_AUTO_SECRET line = {0};
    ppu_buffer_printf(&line, "%s: %s", name, value);
    hop->failed |= line.failed || !ppu_names_add(&hop->headers, ppu_buffer_text(&line));
}

void ppu_hop_secret_header(struct ppu_hop *hop, const char *name, const char *value)
{
    const char *after_scheme = strrchr(value, ' ');
    add_secret(hop, after_scheme ? after_scheme + 1 : value);
    ppu_hop_header(hop, name, value);
}

void ppu_hop_basic_login(struct ppu_hop *hop, const char *user, const char *password)
{
    PPU_AUTO_SECRET login = {0};
    PPU_AUTO_SECRET value = {0};
    ppu_buffer_printf(&login, "%s:%s", user, password);
    ppu_buffer_puts(&value, "Basic ");
    ppu_base64_encode(&value, ppu_buffer_bytes(&login));
    hop->failed |= login.failed || value.failed;
    add_secret(hop, password);
    ppu_hop_secret_header(hop, "Authorization", ppu_buffer_text(&value));
}

void ppu_hop_field(struct ppu_hop *hop, const char *name, const char *value)
{
    if (!hop->method) {
        hop->method = "POST";
        ppu_hop_header(hop, "Content-Type", "application/x-www-form-urlencoded");
    }
    ppu_buffer_printf(&hop->body, "%s%s=", hop->body.size ? "&" : "", name);
    ppu_escape_url(&hop->body, ppu_bytes_of(value), "-._~");
}

void ppu_hop_secret_field(struct ppu_hop *hop, const char *name, const char *value)
{
    ppu_hop_field(hop, name, value);
    const char *before_encoded = strrchr(ppu_buffer_text(&hop->body), '=');
    add_secret(hop, value);
    add_secret(hop, before_encoded ? before_encoded + 1 : "");
}

ppu_status ppu_hop_check_url(const char *url, const char *field, enum ppu_hop_peer peer,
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

static ppu_status send_with_retries(struct ppu_hop *hop, const char *shown, struct ppu_error *err)
{
    const struct ppu_http_request request = {
        .method = hop->method,
        .url = hop->url,
        .headers = &hop->headers,
        .body = ppu_buffer_bytes(&hop->body),
        .timeout = (hop->peer == PPU_PEER_METADATA ? 5 : 30) * PPU_SECOND,
        .max_size = PPU_MOST_SECRET_BYTES,
        .never_proxy = hop->peer == PPU_PEER_METADATA,
        .ca_pem = ppu_buffer_bytes(&hop->setup->ca_pem),
        .cancel = hop->setup->cancel,
    };
    int64_t last_start = ppu_clock_steady() + 45 * PPU_SECOND;
    for (unsigned attempt = 1;; attempt++) {
        ppu_detail(hop->setup->notes, "%s at %s", hop->purpose, shown);
        ppu_status status = ppu_http_send(&request, &hop->reply, err);
        if (status == PPU_OK && hop->reply.status != 200) {
            status = ppu_hop_explain_refusal(hop, err);
        }
        if (status != PPU_TRANSIENT) {
            return status;
        }
        if (attempt == MOST_ATTEMPTS || ppu_clock_steady() > last_start) {
            return ppu_fail(err, PPU_TRANSIENT,
                            *err->hint ? err->hint : "check the network, and try again",
                            "%s (tried %u times)", err->message, attempt);
        }
        ppu_detail(hop->setup->notes, "trying again after: %s", err->message);
        ppu_sleep(request.cancel, ppu_backoff(attempt, 400 * PPU_MILLISECOND, 4 * PPU_SECOND));
        PPU_TRY(ppu_cancel_check(request.cancel, err));
    }
}

ppu_status ppu_hop_send(struct ppu_hop *hop, struct ppu_error *err)
{
    PPU_TRY(ppu_hop_check_url(hop->url, hop->purpose, hop->peer, err));
    PPU_AUTO_URI uri = {0};
    PPU_TRY(ppu_uri_parse(hop->url, &uri, err));
    /* The path and the query of a credential_source URL may hold secrets. */
    PPU_AUTO_BUFFER shown = {0};
    ppu_uri_add_origin(&shown, &uri, false);
    ppu_buffer_puts(&shown, hop->peer == PPU_PEER_SUBJECT ? "" : uri.path);
    if (hop->failed || hop->body.failed || shown.failed) {
        return ppu_out_of_memory(err);
    }
    const char *where = ppu_buffer_text(&shown);
    PPU_TRY_AT(send_with_retries(hop, where, err), err, "%s at %s", hop->purpose, where);
    return PPU_OK;
}

ppu_status ppu_hop_send_for_json(struct ppu_hop *hop, json_t **reply, struct ppu_error *err)
{
    PPU_TRY(ppu_hop_send(hop, err));
    if (ppu_json_parse(ppu_buffer_bytes(&hop->reply.body), reply, err) != PPU_OK) {
        return ppu_fail(err, PPU_AUTH, "a proxy or a login page may be answering instead",
                        "%s: the reply is %s", hop->purpose, err->message);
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

ppu_status ppu_hop_send_for_token(struct ppu_hop *hop, struct ppu_token *token,
                                  struct ppu_error *err)
{
    PPU_AUTO_JSON *reply = NULL;
    PPU_TRY(ppu_hop_send_for_json(hop, &reply, err));
    int64_t seconds = ppu_json_number(reply, "expires_in", USUAL_LIFETIME_SECONDS);
    PPU_TRY_AT(ppu_token_set(token, ppu_json_text(reply, "access_token"), seconds, err), err, "%s",
               hop->purpose);
    return PPU_OK;
}
