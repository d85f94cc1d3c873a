/* HTTP over libcurl. Certificates are always verified. */
#ifndef PPU_NET_HTTP_H
#define PPU_NET_HTTP_H

#include "base/buffer.h"
#include "base/cancel.h"
#include "net/source_access.h"

struct ppu_http_reply;
/* Takes a piece of the body, of a reply that has its status and headers. False ends the transfer.
 */
typedef bool ppu_http_sink(void *context, const struct ppu_http_reply *reply,
                           struct ppu_bytes piece);

/* Everything is borrowed until the transfer ends. */
struct ppu_http_request {
    const char *method; /* NULL for GET. */
    const char *url;
    const struct ppu_names *headers; /* "Name: value"; may be NULL. */
    struct ppu_bytes body;
    int64_t timeout;       /* Nanoseconds for the whole transfer. */
    int64_t stall_timeout; /* How long it may move less than 1 KiB a second; 0 for no such limit. */
    size_t max_size;       /* Of the reply's body; PPU_LIMIT beyond it. */
    bool never_proxy;
    bool follow_redirects;
    struct ppu_bytes ca_pem; /* Empty for the system's roots. */
    const char *client_cert;
    const char *client_key;
    const struct ppu_cancel *cancel;
    ppu_http_sink *sink; /* Unless NULL, it gets the body of a 2xx reply, whatever its size. */
    void *sink_context;
};

struct ppu_http_reply {
    long status;
    void *handle; /* libcurl's, which has the headers. */
    struct ppu_buffer body;
};

#define PPU_AUTO_REPLY PPU_AUTO(ppu_http_reply_free) struct ppu_http_reply

/* Any HTTP status is a success here. A retryable failure is PPU_TRANSIENT. Errors do not name
 * the URL. */
ppu_status ppu_http_send(const struct ppu_http_request *request, struct ppu_http_reply *reply,
                         struct ppu_error *err) PPU_MUST_CHECK;
void ppu_http_reply_free(struct ppu_http_reply *reply);
/* The value of the header's occurrence number `index`, or NULL. It lasts until the next call. */
const char *ppu_http_header_at(const struct ppu_http_reply *reply, const char *name, size_t index);

/* Hears how request number `index` ended: `failure` is NULL if there is a reply. It may take the
 * reply's buffers. */
typedef void ppu_http_done(void *context, size_t index, struct ppu_http_reply *reply,
                           const struct ppu_error *failure);
/* Runs `at_once` transfers at a time on this thread. One that fails does not end the others. They
 * share one cancel token. */
ppu_status ppu_http_send_all(const struct ppu_http_request *requests, size_t count, size_t at_once,
                             ppu_http_done *done, void *context, struct ppu_error *err)
    PPU_MUST_CHECK;

/* Transfers that are started one by one, and reuse their connections. One thread at a time. */
struct ppu_http_pool;

ppu_status ppu_http_pool_new(size_t at_once, ppu_http_done *done, void *context,
                             struct ppu_http_pool **pool, struct ppu_error *err) PPU_MUST_CHECK;
/* Ends its transfers without a word to `done`. */
void ppu_http_pool_free(struct ppu_http_pool *pool);
bool ppu_http_pool_has_room(const struct ppu_http_pool *pool);
/* Needs room. A failure goes to `done`, at once. */
void ppu_http_pool_start(struct ppu_http_pool *pool, const struct ppu_http_request *request,
                         size_t index);
/* Moves the transfers on. With `waits`, it waits a moment unless one has ended. */
ppu_status ppu_http_pool_advance(struct ppu_http_pool *pool, bool waits, struct ppu_error *err)
    PPU_MUST_CHECK;

/* Prepares a request to a profiled server, for the caller to add the URL and the limits. `ca_pem`
 * is storage that the request points into. `access` may be NULL. */
ppu_status ppu_http_request_for_source(const struct ppu_source_access *access,
                                       struct ppu_buffer *ca_pem, struct ppu_http_request *request,
                                       struct ppu_error *err) PPU_MUST_CHECK;

#endif
