#include "net/http.h"

#include "base/clock.h"
#include "net/route.h"
#include "net/tls_failure.h"
#include "net/uri.h"

#include <curl/curl.h>
#include <pthread.h>

enum { POLL_MILLISECONDS = 50, CONNECT_MILLISECONDS = 15000, MOST_HEADER_BYTES = 256 * 1024 };

struct transfer {
    const struct ppu_http_request *request; /* NULL in a free slot. */
    size_t index;
    struct curl_slist *headers;
    struct ppu_proxy proxy;
    struct ppu_http_reply reply;
    size_t header_bytes;
    bool too_large;
    char cause[CURL_ERROR_SIZE];
};

struct ppu_http_pool {
    CURLM *multi;
    struct transfer *slots;
    size_t slot_count;
    size_t running;
    ppu_http_done *done;
    void *context;
};

static CURLcode setup_result;

static void set_up_curl(void)
{
    setup_result = curl_global_init(CURL_GLOBAL_DEFAULT);
}

static size_t take_body(char *data, size_t one, size_t size, void *context)
{
    struct transfer *transfer = context;
    const struct ppu_http_request *request = transfer->request;
    curl_easy_getinfo(transfer->reply.handle, CURLINFO_RESPONSE_CODE, &transfer->reply.status);
    if (request->sink && transfer->reply.status / 100 == 2) {
        return request->sink(request->sink_context, &transfer->reply,
                             (struct ppu_bytes){data, size})
                   ? size
                   : 0;
    }
    transfer->too_large = one * size > request->max_size - transfer->reply.body.size;
    if (transfer->too_large) {
        return 0;
    }
    ppu_buffer_append(&transfer->reply.body, data, size);
    return transfer->reply.body.failed ? 0 : size;
}

/* libcurl keeps every header, and before 8.3 it has no limit of its own. */
static size_t count_header(const char *data, size_t one, size_t size, void *context)
{
    (void)data;
    struct transfer *transfer = context;
    transfer->header_bytes += one * size;
    return transfer->header_bytes > MOST_HEADER_BYTES ? 0 : size;
}

static ppu_status add_headers(struct transfer *transfer, struct ppu_error *err)
{
    const struct ppu_names *headers = transfer->request->headers;
    size_t count = headers ? headers->count : 0;
    for (size_t i = 0; i <= count; i++) {
        /* An empty Expect saves a round trip before a large body. */
        const char *line = i < count ? headers->items[i] : "Expect:";
        if (strpbrk(line, "\r\n") || !strchr(line, ':')) {
            return ppu_fail(err, PPU_FAILED, NULL,
                            "a request header is not one line of the form \"Name: value\"");
        }
        struct curl_slist *longer = curl_slist_append(transfer->headers, line);
        if (!longer) {
            return ppu_out_of_memory(err);
        }
        transfer->headers = longer;
    }
    return PPU_OK;
}

#define SET(option, value)                                                                         \
    (curl_easy_setopt(transfer->reply.handle, CURLOPT_##option, value) == CURLE_OK)

static bool set_options(struct transfer *transfer, bool tls)
{
    const struct ppu_http_request *request = transfer->request;
    struct curl_blob roots = {(void *)request->ca_pem.data, request->ca_pem.size, CURL_BLOB_NOCOPY};
    long milliseconds = (long)PPU_MAX(request->timeout / PPU_MILLISECOND, 1);
    long stall_seconds = (long)((request->stall_timeout + PPU_SECOND - 1) / PPU_SECOND);
    long to_connect =
        PPU_MIN(stall_seconds ? stall_seconds * 1000 : milliseconds, (long)CONNECT_MILLISECONDS);
    return SET(URL, request->url) && SET(PRIVATE, transfer) && SET(NOSIGNAL, 1L) &&
           SET(USERAGENT, "pprof-upload/" PPU_VERSION) && SET(ERRORBUFFER, transfer->cause) &&
           SET(HTTPHEADER, transfer->headers) && SET(TIMEOUT_MS, milliseconds) &&
           SET(CONNECTTIMEOUT_MS, to_connect) &&
           (!stall_seconds ||
            (SET(LOW_SPEED_LIMIT, 1024L) && SET(LOW_SPEED_TIME, stall_seconds))) &&
           SET(WRITEFUNCTION, take_body) && SET(WRITEDATA, transfer) &&
           SET(HEADERFUNCTION, count_header) && SET(HEADERDATA, transfer) &&
           /* Empty strings keep libcurl from reading the proxy variables itself. */
           SET(PROXY, ppu_buffer_text(&transfer->proxy.url)) && SET(NOPROXY, "") &&
           SET(FOLLOWLOCATION, (long)request->follow_redirects) && SET(MAXREDIRS, 10L) &&
           SET(REDIR_PROTOCOLS_STR, tls ? "https" : "http,https") &&
           (!roots.len || (SET(CAINFO_BLOB, &roots) && SET(CAINFO, NULL) && SET(CAPATH, NULL))) &&
           (!request->client_cert || (SET(SSLCERT, request->client_cert) &&
                                      SET(SSLKEY, request->client_key) && SET(KEYPASSWD, ""))) &&
           (!request->method ||
            (SET(CUSTOMREQUEST, request->method) && SET(POSTFIELDSIZE, (long)request->body.size) &&
             SET(POSTFIELDS, request->body.size ? request->body.data : "")));
}

static ppu_status start(struct ppu_http_pool *pool, struct transfer *transfer,
                        struct ppu_error *err)
{
    PPU_AUTO_URI uri = {0};
    PPU_TRY(ppu_uri_parse(transfer->request->url, &uri, err));
    if (!transfer->request->never_proxy) {
        PPU_AUTO_BUFFER address = {0};
        ppu_uri_add_address(&address, &uri);
        PPU_TRY(ppu_buffer_check(&address, err));
        PPU_TRY(ppu_proxy_choose(ppu_buffer_text(&address), uri.tls, &transfer->proxy, err));
    }
    PPU_TRY(add_headers(transfer, err));
    transfer->reply.handle = curl_easy_init();
    if (!transfer->reply.handle || !set_options(transfer, uri.tls) ||
        curl_multi_add_handle(pool->multi, transfer->reply.handle) != CURLM_OK) {
        return ppu_fail(err, PPU_FAILED, NULL, "libcurl cannot set up the request");
    }
    return PPU_OK;
}

static bool is_retryable(CURLcode code)
{
    static const CURLcode retryable[] = {CURLE_COULDNT_RESOLVE_PROXY,
                                         CURLE_COULDNT_RESOLVE_HOST,
                                         CURLE_COULDNT_CONNECT,
                                         CURLE_OPERATION_TIMEDOUT,
                                         CURLE_SSL_CONNECT_ERROR,
                                         CURLE_GOT_NOTHING,
                                         CURLE_SEND_ERROR,
                                         CURLE_RECV_ERROR,
                                         CURLE_PARTIAL_FILE,
                                         CURLE_HTTP2,
                                         CURLE_HTTP2_STREAM};
    for (size_t i = 0; i < PPU_COUNT(retryable); i++) {
        if (code == retryable[i]) {
            return true;
        }
    }
    return false;
}

static ppu_status outcome(struct transfer *transfer, CURLcode code, struct ppu_error *err)
{
    long tunnel = 0;
    curl_easy_getinfo(transfer->reply.handle, CURLINFO_RESPONSE_CODE, &transfer->reply.status);
    curl_easy_getinfo(transfer->reply.handle, CURLINFO_HTTP_CONNECTCODE, &tunnel);
    PPU_TRY(ppu_buffer_check(&transfer->reply.body, err));
    if (transfer->too_large) {
        return ppu_fail(err, PPU_LIMIT, NULL, "the reply is over the limit of %zu bytes",
                        transfer->request->max_size);
    }
    if (transfer->header_bytes > MOST_HEADER_BYTES) {
        return ppu_fail(err, PPU_LIMIT, NULL, "the reply's headers are over the limit of %d bytes",
                        MOST_HEADER_BYTES);
    }
    if (code == CURLE_OK) {
        return PPU_OK;
    }
    enum ppu_tls_failure tls = code == CURLE_PEER_FAILED_VERIFICATION
                                   ? PPU_TLS_SERVER_CERTIFICATE
                                   : ppu_tls_failure_of(transfer->cause);
    bool proxy_refused = tunnel / 100 == 4;
    ppu_status status =
        is_retryable(code) && !proxy_refused && tls == PPU_TLS_OTHER ? PPU_TRANSIENT : PPU_FAILED;
    ppu_error_set(err, status, NULL, "%s",
                  *transfer->cause ? transfer->cause : curl_easy_strerror(code));
    if (transfer->proxy.url.size) {
        ppu_error_prefix(err, "through the proxy %s", ppu_buffer_text(&transfer->proxy.shown));
        ppu_error_hint(err, "check the %s in %s, or list the host in no_proxy",
                       tunnel == 407 || tunnel == 401 ? "user and password" : "proxy",
                       transfer->proxy.variable);
    }
    if (code == CURLE_SSL_CACERT_BADFILE) {
        ppu_error_hint(err, "install ca-certificates, or name a file of roots in SSL_CERT_FILE");
    } else if (tls == PPU_TLS_SERVER_CERTIFICATE) {
        ppu_error_hint(err,
                       "if a private CA signs the server's certificate, name it in "
                       "SSL_CERT_FILE, or with -ca_file (-tls_ca for a source)%s",
                       ppu_ca_caveat());
    } else if (tls == PPU_TLS_CLIENT_CERTIFICATE) {
        ppu_error_hint(err, "the server wants a client certificate that it trusts; -tls_cert and "
                            "-tls_key give one to a URL source");
    } else if (tls == PPU_TLS_NOT_SPOKEN && !transfer->proxy.url.size) {
        ppu_error_hint(err, "the server does not speak TLS; check the port, or use http://");
    }
    return status;
}

/* The handle may live on in the reply, for the sake of its headers. */
static void detach(struct ppu_http_pool *pool, struct transfer *transfer)
{
    if (transfer->reply.handle) {
        curl_multi_remove_handle(pool->multi, transfer->reply.handle);
        curl_easy_setopt(transfer->reply.handle, CURLOPT_ERRORBUFFER, NULL);
    }
}

static void release(struct transfer *transfer)
{
    curl_slist_free_all(transfer->headers);
    ppu_proxy_free(&transfer->proxy);
    ppu_http_reply_free(&transfer->reply);
    *transfer = (struct transfer){0};
}

static void finish(struct ppu_http_pool *pool, struct transfer *transfer,
                   const struct ppu_error *failure)
{
    detach(pool, transfer);
    pool->done(pool->context, transfer->index, &transfer->reply, failure);
    pool->running--;
    release(transfer);
}

bool ppu_http_pool_has_room(const struct ppu_http_pool *pool)
{
    return pool->running < pool->slot_count;
}

void ppu_http_pool_start(struct ppu_http_pool *pool, const struct ppu_http_request *request,
                         size_t index)
{
    struct transfer *transfer = pool->slots;
    while (transfer->request) {
        transfer++;
    }
    *transfer = (struct transfer){.request = request, .index = index};
    pool->running++;
    struct ppu_error failure;
    if (start(pool, transfer, &failure) != PPU_OK) {
        finish(pool, transfer, &failure);
    }
}

/* Returns whether any transfer had ended. */
static bool collect(struct ppu_http_pool *pool)
{
    size_t before = pool->running;
    int queued;
    for (CURLMsg *message; (message = curl_multi_info_read(pool->multi, &queued));) {
        char *slot = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &slot);
        struct transfer *transfer = (void *)slot;
        struct ppu_error failure;
        bool replied = outcome(transfer, message->data.result, &failure) == PPU_OK;
        finish(pool, transfer, replied ? NULL : &failure);
    }
    return pool->running < before;
}

ppu_status ppu_http_pool_advance(struct ppu_http_pool *pool, bool waits, struct ppu_error *err)
{
    CURLMcode code = curl_multi_perform(pool->multi, &(int){0});
    if (code == CURLM_OK && !collect(pool) && waits) {
        code = curl_multi_poll(pool->multi, NULL, 0, POLL_MILLISECONDS, NULL);
    }
    return code == CURLM_OK
               ? PPU_OK
               : ppu_fail(err, PPU_FAILED, NULL, "libcurl: %s", curl_multi_strerror(code));
}

void ppu_http_pool_free(struct ppu_http_pool *pool)
{
    if (pool) {
        for (size_t i = 0; pool->slots && i < pool->slot_count; i++) {
            detach(pool, &pool->slots[i]);
            release(&pool->slots[i]);
        }
        free(pool->slots);
        curl_multi_cleanup(pool->multi);
        free(pool);
    }
}

static void drop_pool(struct ppu_http_pool **pool)
{
    ppu_http_pool_free(*pool);
}

ppu_status ppu_http_pool_new(size_t at_once, ppu_http_done *done, void *context,
                             struct ppu_http_pool **pool, struct ppu_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up_curl);
    if (setup_result != CURLE_OK) {
        return ppu_fail(err, PPU_FAILED, NULL, "libcurl: %s", curl_easy_strerror(setup_result));
    }
    PPU_AUTO(drop_pool) struct ppu_http_pool *fresh = ppu_malloc(sizeof *fresh);
    if (!fresh) {
        return ppu_out_of_memory(err);
    }
    *fresh = (struct ppu_http_pool){.slot_count = at_once, .done = done, .context = context};
    fresh->multi = curl_multi_init();
    fresh->slots = ppu_calloc(at_once, sizeof *fresh->slots);
    if (!fresh->multi || !fresh->slots) {
        return ppu_out_of_memory(err);
    }
    /* Without this, libcurl closes idle connections whenever few transfers run. */
    curl_multi_setopt(fresh->multi, CURLMOPT_MAXCONNECTS, (long)at_once);
    *pool = PPU_TAKE(fresh);
    return PPU_OK;
}

ppu_status ppu_http_send_all(const struct ppu_http_request *requests, size_t count, size_t at_once,
                             ppu_http_done *done, void *context, struct ppu_error *err)
{
    PPU_AUTO(drop_pool) struct ppu_http_pool *pool = NULL;
    PPU_TRY(ppu_http_pool_new(PPU_MIN(count, at_once), done, context, &pool, err));
    for (size_t started = 0; started < count || pool->running;) {
        PPU_TRY(ppu_cancel_check(requests[0].cancel, err));
        for (; started < count && ppu_http_pool_has_room(pool); started++) {
            ppu_http_pool_start(pool, &requests[started], started);
        }
        PPU_TRY(ppu_http_pool_advance(pool, pool->running, err));
    }
    return PPU_OK;
}

struct single {
    struct ppu_http_reply *reply;
    struct ppu_error *err;
    ppu_status status;
};

static void keep_single(void *context, size_t index, struct ppu_http_reply *reply,
                        const struct ppu_error *failure)
{
    (void)index;
    struct single *single = context;
    if (failure) {
        single->status = ppu_error_pass_on(failure, single->err);
    } else {
        *single->reply = *reply;
        *reply = (struct ppu_http_reply){0};
    }
}

ppu_status ppu_http_send(const struct ppu_http_request *request, struct ppu_http_reply *reply,
                         struct ppu_error *err)
{
    ppu_http_reply_free(reply);
    struct single single = {reply, err, PPU_OK};
    PPU_TRY(ppu_http_send_all(request, 1, 1, keep_single, &single, err));
    return single.status;
}

void ppu_http_reply_free(struct ppu_http_reply *reply)
{
    if (reply->body.data) {
        explicit_bzero(reply->body.data, reply->body.size); /* It may be a token. */
    }
    ppu_buffer_free(&reply->body);
    curl_easy_cleanup(PPU_TAKE(reply->handle));
    reply->status = 0;
}

const char *ppu_http_header_at(const struct ppu_http_reply *reply, const char *name, size_t index)
{
    struct curl_header *header = NULL;
    return curl_easy_header(reply->handle, name, index, CURLH_HEADER, -1, &header) == CURLHE_OK
               ? header->value
               : NULL;
}

ppu_status ppu_http_request_for_source(const struct ppu_source_access *access,
                                       struct ppu_buffer *ca_pem, struct ppu_http_request *request,
                                       struct ppu_error *err)
{
    static const struct ppu_source_access none;
    access = access ? access : &none;
    if (access->tls_key && !access->tls_cert) {
        return ppu_fail(err, PPU_USAGE, NULL, "-tls_key needs -tls_cert");
    }
    PPU_TRY(ppu_ca_load(access->tls_ca, ca_pem, err));
    *request = (struct ppu_http_request){
        .headers = &access->headers,
        .timeout = access->timeout,
        /* A redirect would hand the user's headers and identity to whichever host it names. */
        .follow_redirects = !access->headers.count && !access->tls_cert,
        .ca_pem = ppu_buffer_bytes(ca_pem),
        .client_cert = access->tls_cert,
        .client_key = access->tls_key,
        .cancel = access->cancel,
    };
    return PPU_OK;
}
