#include "gcs/storage.h"

#include "base/file.h"
#include "base/temporary.h"
#include "base/text.h"
#include "gcs/storage_api.h"
#include "net/backoff.h"
#include "net/headers.h"
#include "net/route.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define SCOPE "https://www.googleapis.com/auth/devstorage.read_only"

enum {
    AT_ONCE = 32,
    MOST_IN_MEMORY = 256 * 1024,
    LARGEST_JSON = 16 * 1024 * 1024,
    LARGEST_REFUSAL = 1024 * 1024,
    MOST_BAD_CHECKSUMS = 3,
};

struct ppu_storage {
    struct ppu_auth_options options;
    struct ppu_auth *auth; /* NULL for an emulator, and without a credential. */
    struct ppu_buffer endpoint;
    struct ppu_buffer ca_pem;
    struct ppu_http_pool *pool;
    PPU_ARRAY(struct ppu_get *) gets; /* Those that have not ended, oldest first. */
    struct ppu_get *running[AT_ONCE];
    int64_t failing_since; /* 0 after any success. In an outage, new requests share its patience. */
    int64_t quiet_until;   /* Retry-After holds back all requests, since they share one limit. */
    struct ppu_error failure;
};

static void forget_body(struct ppu_get *get)
{
    if (get->has_file) {
        ppu_fd_close(&get->fd);
    }
    ppu_buffer_free(&get->body);
    get->has_file = false;
    get->received = get->crc32c = 0;
}

void ppu_get_free(struct ppu_get *get)
{
    forget_body(get);
    ppu_secret_names_free(&get->headers);
    ppu_buffer_free(&get->url);
    ppu_secret_free(&get->token);
    *get = (struct ppu_get){0};
}

static ppu_status begin_body(struct ppu_get *get, const struct ppu_http_reply *reply,
                             struct ppu_error *err)
{
    get->has_body = true;
    struct ppu_short_text range;
    snprintf(range.text, sizeof range.text, "bytes %" PRId64 "-", get->received);
    if (reply->status != 206) {
        forget_body(get);
    } else if (!ppu_bytes_starts(ppu_http_header(reply, "Content-Range"), range.text)) {
        forget_body(get);
        return ppu_fail(err, PPU_TRANSIENT, NULL, "the server resumed it at the wrong place");
    }
    if (get->kind == PPU_GET_BYTES) {
        ppu_object_read_headers(reply, &get->object);
        get->is_gzip_encoded = ppu_bytes_is(ppu_http_header(reply, "Content-Encoding"), "gzip");
        /* What was inflated on the way no longer has the stored checksum or size. */
        if (!get->is_gzip_encoded &&
            ppu_bytes_is(ppu_http_header(reply, "x-goog-stored-content-encoding"), "gzip")) {
            get->object.has_crc32c = false;
            get->object.size = 0;
        }
    }
    return PPU_OK;
}

static ppu_status store(struct ppu_get *get, struct ppu_bytes piece, struct ppu_error *err)
{
    get->crc32c = ppu_crc32c(get->crc32c, piece);
    get->received += (int64_t)piece.size;
    ppu_buffer_add(&get->body, piece);
    PPU_TRY(ppu_buffer_check(&get->body, err));
    if (get->kind != PPU_GET_BYTES) {
        return get->body.size <= LARGEST_JSON
                   ? PPU_OK
                   : ppu_fail(err, PPU_LIMIT, NULL, "the reply is over the limit of %d bytes",
                              LARGEST_JSON);
    }
    if (get->received > MOST_IN_MEMORY) {
        if (!get->has_file) {
            PPU_TRY(ppu_file_open_unlinked(&get->fd, err));
            get->has_file = true;
        }
        PPU_TRY(ppu_temporary_append(get->fd, ppu_buffer_bytes(&get->body), err));
        get->body.size = 0;
    }
    return PPU_OK;
}

static bool take_piece(void *context, const struct ppu_http_reply *reply, struct ppu_bytes piece)
{
    struct ppu_get *get = context;
    return (get->has_body || begin_body(get, reply, &get->err) == PPU_OK) &&
           store(get, piece, &get->err) == PPU_OK;
}

static ppu_status verify(struct ppu_get *get, const struct ppu_http_reply *reply,
                         struct ppu_error *err)
{
    if (!get->has_body) {
        PPU_TRY(begin_body(get, reply, err));
    }
    const struct ppu_object *object = &get->object;
    if (get->kind != PPU_GET_BYTES) {
        return PPU_OK;
    }
    if (get->received < object->size) {
        return ppu_fail(err, PPU_TRANSIENT, NULL, "got only %" PRId64 " of its %" PRId64 " bytes",
                        get->received, object->size);
    }
    if (object->has_crc32c && object->crc32c != get->crc32c) {
        forget_body(get);
        get->bad_checksums++;
        return ppu_fail(err, get->bad_checksums < MOST_BAD_CHECKSUMS ? PPU_TRANSIENT : PPU_FAILED,
                        "something on the way damages it; check the proxy",
                        "its bytes do not match its CRC32C checksum");
    }
    return !get->has_file || lseek(get->fd, 0, SEEK_SET) == 0
               ? PPU_OK
               : ppu_fail_errno(err, "cannot rewind");
}

static bool plan_retry(struct ppu_storage *storage, struct ppu_get *get, int64_t asked_wait)
{
    bool has_moved_on = get->received > get->furthest;
    get->furthest = PPU_MAX(get->furthest, get->received);
    int64_t now = ppu_clock_steady();
    storage->failing_since = storage->failing_since && !has_moved_on ? storage->failing_since : now;
    if (has_moved_on || !get->failing_since) {
        get->failing_since = storage->failing_since;
        get->failures = 0;
    }
    int64_t deadline = get->failing_since + storage->options.retry_for;
    int64_t wait = ppu_backoff(++get->failures, PPU_SECOND / 4, 30 * PPU_SECOND, ppu_random());
    get->due_at = PPU_MIN(deadline, now + wait);
    /* Only a known generation can be resumed safely. */
    if (get->kind != PPU_GET_BYTES || !get->object.generation) {
        forget_body(get);
    }
    if (asked_wait && now + asked_wait > deadline) {
        ppu_error_hint(&get->err, "it asks for a wait of %.0f s: raise -retry_for, or try later",
                       (double)asked_wait / (double)PPU_SECOND);
        return false;
    }
    storage->quiet_until = PPU_MAX(storage->quiet_until, now + asked_wait);
    return now < deadline;
}

static void take_reply(void *context, size_t slot, struct ppu_http_reply *reply,
                       const struct ppu_error *failure)
{
    struct ppu_storage *storage = context;
    struct ppu_get *get = PPU_TAKE(storage->running[slot]);
    get->is_running = false;
    get->status = failure ? 0 : reply->status;
    if (get->err.status == PPU_OK && failure) {
        get->err = *failure;
    } else if (get->err.status == PPU_OK) {
        const char *identity =
            storage->auth && reply->status / 100 == 4 ? ppu_auth_identity(storage->auth) : NULL;
        get->err.status = reply->status / 100 == 2
                              ? verify(get, reply, &get->err)
                              : ppu_storage_explain(get, reply, identity, &get->err);
    }
    if (get->status == 401 && storage->auth && !get->has_new_token) {
        get->has_new_token = true;
    } else if (get->err.status == PPU_TRANSIENT) {
        get->has_ended = !plan_retry(storage, get, ppu_http_retry_after(reply));
    } else {
        get->has_ended = true;
        storage->failing_since = 0;
    }
    if (!get->has_ended) {
        ppu_detail(storage->options.notes, "asking again for gs://%.*s/%s: %s",
                   PPU_BYTES_ARG(get->object.bucket), get->object.name, get->err.message);
    }
}

static ppu_status add_headers(struct ppu_storage *storage, struct ppu_get *get,
                              struct ppu_error *err)
{
    ppu_secret_names_free(&get->headers);
    PPU_AUTO(ppu_secret_free) struct ppu_buffer line = {0};
    if (storage->auth) {
        PPU_AUTO(ppu_secret_free) struct ppu_buffer last = ppu_buffer_take(&get->token);
        PPU_TRY(ppu_auth_token(storage->auth, get->status == 401 ? ppu_buffer_text(&last) : NULL,
                               &get->token, err));
        ppu_buffer_printf(&line, "Authorization: Bearer %s", ppu_buffer_text(&get->token));
    }
    struct ppu_short_text range;
    snprintf(range.text, sizeof range.text, "Range: bytes=%" PRId64 "-", get->received);
    /* Unless we accept gzip, the server inflates such an object, and cannot resume it. */
    return !line.failed && (!line.size || ppu_names_add(&get->headers, ppu_buffer_text(&line))) &&
                   (get->kind != PPU_GET_BYTES ||
                    ppu_names_add(&get->headers, "Accept-Encoding: gzip")) &&
                   (!get->received || ppu_names_add(&get->headers, range.text))
               ? PPU_OK
               : ppu_out_of_memory(err);
}

static ppu_status send_request(struct ppu_storage *storage, struct ppu_get *get,
                               struct ppu_error *err)
{
    /* A range that starts at the end would be refused. */
    if (get->received && get->received == get->object.size) {
        forget_body(get);
    }
    PPU_TRY(add_headers(storage, get, err));
    get->url.size = 0;
    ppu_buffer_add(&get->url, ppu_buffer_bytes(&storage->endpoint));
    ppu_get_add_path(get, storage->options.quota_project, &get->url);
    get->request = (struct ppu_http_request){.url = ppu_buffer_text(&get->url),
                                             .headers = &get->headers,
                                             .timeout = PPU_DAY,
                                             .stall_timeout = 30 * PPU_SECOND,
                                             .max_size = LARGEST_REFUSAL,
                                             .ca_pem = ppu_buffer_bytes(&storage->ca_pem),
                                             .sink = take_piece,
                                             .sink_context = get};
    PPU_TRY(ppu_buffer_check(&get->url, err));
    size_t slot = 0;
    while (storage->running[slot]) {
        slot++;
    }
    storage->running[slot] = get;
    get->is_running = true;
    get->has_body = false;
    get->err.status = PPU_OK;
    ppu_http_pool_start(storage->pool, &get->request, slot);
    return PPU_OK;
}

/* An object that cannot be kept is refused before the hours that its download may take. */
static ppu_status check_room(const struct ppu_get *get, struct ppu_error *err)
{
    if (get->kind != PPU_GET_BYTES || get->object.size <= PPU_MAX(MOST_IN_MEMORY, get->received)) {
        return PPU_OK;
    }
    return ppu_temporary_check_room((uint64_t)(get->object.size - get->received), err);
}

static void forget_ended(struct ppu_storage *storage)
{
    size_t kept = 0;
    for (size_t i = 0; i < storage->gets.count; i++) {
        struct ppu_get *get = storage->gets.items[i];
        storage->gets.items[kept] = get;
        kept += !get->has_ended;
    }
    storage->gets.count = kept;
}

static ppu_status advance(struct ppu_storage *storage, const struct ppu_get *awaited,
                          struct ppu_error *err)
{
    PPU_TRY(ppu_cancel_check(storage->options.cancel, err));
    int64_t now = ppu_clock_steady();
    for (size_t i = 0; i < storage->gets.count && ppu_http_pool_has_room(storage->pool); i++) {
        struct ppu_get *get = storage->gets.items[i];
        if (!get->is_running && !get->has_ended &&
            now >= PPU_MAX(get->due_at, storage->quiet_until)) {
            get->has_ended = check_room(get, &get->err) != PPU_OK;
            if (!get->has_ended) {
                PPU_TRY(send_request(storage, get, err));
            }
        }
    }
    return ppu_http_pool_advance(storage->pool, !awaited->has_ended, err);
}

ppu_status ppu_storage_start(struct ppu_storage *storage, struct ppu_get *get,
                             struct ppu_error *err)
{
    return PPU_PUSH(storage->gets, get) ? PPU_OK : ppu_out_of_memory(err);
}

ppu_status ppu_storage_wait(struct ppu_storage *storage, struct ppu_get *get, struct ppu_error *err)
{
    do {
        if (storage->failure.status || advance(storage, get, &storage->failure) != PPU_OK) {
            ppu_storage_abandon(storage, &storage->failure);
        }
        forget_ended(storage);
    } while (!get->has_ended);
    return ppu_error_pass_on(&get->err, err);
}

void ppu_storage_abandon(struct ppu_storage *storage, const struct ppu_error *why)
{
    storage->failure = *why;
    ppu_http_pool_free(PPU_TAKE(storage->pool));
    for (size_t i = 0; i < storage->gets.count; i++) {
        struct ppu_get *get = storage->gets.items[i];
        get->err = get->has_ended ? get->err : *why;
        get->has_ended = true;
    }
    storage->gets.count = 0;
}

void ppu_storage_free(struct ppu_storage *storage)
{
    if (storage) {
        ppu_http_pool_free(storage->pool);
        ppu_auth_free(storage->auth);
        ppu_buffer_free(&storage->endpoint);
        ppu_buffer_free(&storage->ca_pem);
        free(storage->gets.items);
        free(storage);
    }
}

static ppu_status set_up(struct ppu_storage *storage, const char *url, struct ppu_error *err)
{
    bool is_emulated = false;
    bool none_found = false;
    storage->options.scope = SCOPE;
    PPU_TRY(ppu_storage_endpoint(url, &storage->endpoint, &is_emulated, err));
    PPU_TRY(ppu_ca_load(storage->options.ca_file, &storage->ca_pem, err));
    if (!is_emulated &&
        ppu_auth_new(&storage->options, &storage->auth, &none_found, err) != PPU_OK) {
        if (!none_found) {
            return err->status;
        }
        ppu_detail(storage->options.notes, "reading Cloud Storage anonymously: %s", err->message);
    }
    /* Not a credential's own quota project: naming one needs a permission on it. */
    const char *payer = storage->options.quota_project;
    storage->options.quota_project = payer ? payer : ppu_env("GOOGLE_CLOUD_QUOTA_PROJECT");
    return ppu_http_pool_new(AT_ONCE, take_reply, storage, &storage->pool, err);
}

ppu_status ppu_storage_new(const struct ppu_storage_options *options, struct ppu_storage **storage,
                           struct ppu_error *err)
{
    PPU_AUTO(ppu_storage_drop) struct ppu_storage *fresh = ppu_calloc(1, sizeof *fresh);
    if (!fresh) {
        return ppu_out_of_memory(err);
    }
    fresh->options = options->auth;
    PPU_TRY(set_up(fresh, options->url, err));
    *storage = PPU_TAKE(fresh);
    return PPU_OK;
}
