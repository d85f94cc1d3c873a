/* Tells URLs from files, completes them as pprof does, and fetches them. A URL may carry a password
 * or a token, so ppu_source_display_name is the one place that decides what is shown of a
 * source. */
#include "source/url.h"

#include "base/clock.h"
#include "base/file.h"
#include "gcs/storage_api.h"
#include "net/headers.h"
#include "net/http.h"
#include "net/uri.h"

#include <strings.h>

#define DIGITS "0123456789"
#define HOST_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS ".-_"

enum { MOST_AT_ONCE = 64, MARGIN_SECONDS = 10, USUAL_TIMEOUT_SECONDS = 60 };
enum { LONGEST_SECONDS = 7 * 24 * 3600 };

static const struct endpoint {
    const char *suffix;
    enum ppu_variant variant;
    bool is_snapshot; /* Given seconds, Go answers with the difference of two. */
} endpoints[] = {
    {"/heap", PPU_VARIANT_NONE, true},
    {"/goroutine", PPU_VARIANT_GOROUTINE, true},
    {"/threadcreate", PPU_VARIANT_THREADCREATE, true},
    {"/goroutineleak", PPU_VARIANT_GOROUTINE_LEAK, true},
    {"/mutex", PPU_VARIANT_MUTEX, false},
    {"/block", PPU_VARIANT_BLOCK, false},
    {"", PPU_VARIANT_NONE, false},
};

struct round {
    struct ppu_fetch *fetches;
    size_t *fetch_of_request;
    struct ppu_fetch_listener listener;
};

static bool has_scheme(const char *source)
{
    return strncasecmp(source, "http://", 7) == 0 || strncasecmp(source, "https://", 8) == 0;
}

static bool starts_with_address(const char *source)
{
    const char *bracket = *source == '[' ? strchr(source, ']') : NULL;
    const char *colon = bracket ? bracket + 1 : source + strspn(source, HOST_BYTES);
    size_t digits = *colon == ':' ? strspn(colon + 1, DIGITS) : 0;
    return digits && digits <= 5 && strchr("/?", colon[1 + digits]);
}

bool ppu_url_is_source(const char *source)
{
    return (has_scheme(source) || starts_with_address(source)) && !ppu_file_exists(source);
}

/* Any other part of a query may be a token or a signature. */
static bool is_harmless(struct ppu_bytes pair)
{
    struct ppu_bytes name = ppu_bytes_cut(&pair, '=');
    return pair.size && strspn(pair.data, DIGITS) == pair.size &&
           ppu_is_one_of(name, "seconds debug gc");
}

static void add_shown_query(struct ppu_buffer *out, struct ppu_bytes query)
{
    char separator = '?';
    bool hides = false;
    for (query = ppu_bytes_cut(&query, '#'); query.size;) {
        struct ppu_bytes pair = ppu_bytes_cut(&query, '&');
        if (is_harmless(pair)) {
            ppu_buffer_printf(out, "%c%.*s", separator, PPU_BYTES_ARG(pair));
            separator = '&';
        } else {
            hides = true;
        }
    }
    if (hides) {
        ppu_buffer_printf(out, "%c...", separator);
    }
}

/* A mistyped URL holds the same secrets as a good one, so this parses loosely: a password may
 * have any character in it, and only a port of digits shows that there is none. */
static const char *after_login(const char *authority)
{
    const char *end = authority + strcspn(authority, "/?#");
    const char *at = memrchr(authority, '@', (size_t)(end - authority));
    const char *colon =
        *authority == '[' ? NULL : memchr(authority, ':', (size_t)(end - authority));
    if (!at && colon && colon + 1 + strspn(colon + 1, DIGITS) != end) {
        at = strrchr(colon, '@');
    }
    return at ? at + 1 : authority;
}

char *ppu_source_display_name(const char *source)
{
    const char *scheme_end = strstr(source, "://");
    const char *colon = source + strcspn(source, ":/");
    bool has_login = *colon == ':' && strchr(colon, '@');
    if (ppu_is_storage_source(source) ||
        (!ppu_url_is_source(source) && (!(scheme_end || has_login) || ppu_file_exists(source)))) {
        return ppu_strdup(source);
    }
    const char *authority = scheme_end == colon ? scheme_end + strlen("://") : source;
    const char *address = after_login(authority);
    size_t size = strcspn(address, "?#");
    PPU_AUTO_BUFFER name = {0};
    ppu_buffer_append(&name, source, (size_t)(authority - source));
    ppu_buffer_append(&name, address, size);
    add_shown_query(&name, ppu_bytes_of(address[size] == '?' ? address + size + 1 : ""));
    return name.failed ? NULL : ppu_strdup(ppu_buffer_text(&name));
}

bool ppu_url_is_stored_file(const char *source, const struct ppu_fetch_options *options)
{
    static const char endings[] = ".gz .tgz .tar .zip .zst .lz4 .xz .bz2 .pb .prof .pprof .out "
                                  ".jfr .json .data .txt .folded .cpuprofile";
    const char *address = strstr(source, "//") ? strstr(source, "//") + 2 : source;
    const char *start = address + strcspn(address, "/?#");
    struct ppu_bytes path = {start, strcspn(start, "?#")};
    return ppu_ends_in_one_of(path, endings) && !options->seconds && !strstr(start, "seconds=");
}

/* Appends the query, with `seconds` replaced unless it is 0. Returns the seconds it then asks. */
static int64_t add_query(struct ppu_buffer *out, const char *query, int64_t seconds)
{
    int64_t asked = seconds;
    for (struct ppu_bytes rest = ppu_bytes_of(query); rest.size;) {
        struct ppu_bytes pair = ppu_bytes_cut(&rest, '&');
        bool is_seconds = ppu_bytes_starts(pair, "seconds=");
        if (is_seconds && seconds) {
            continue;
        }
        asked = is_seconds ? strtoll(pair.data + strlen("seconds="), NULL, 10) : asked;
        ppu_buffer_putc(out, strchr(ppu_buffer_text(out), '?') ? '&' : '?');
        ppu_buffer_add(out, pair);
    }
    if (seconds) {
        ppu_buffer_printf(out, "%cseconds=%lld", strchr(ppu_buffer_text(out), '?') ? '&' : '?',
                          (long long)seconds);
    }
    return PPU_MIN(asked, LONGEST_SECONDS);
}

/* Sets the URL and the variant. `*duration` gets the seconds that the server will take. */
static ppu_status resolve(struct ppu_fetch *fetch, int64_t seconds, int64_t *duration,
                          struct ppu_error *err)
{
    const char *source = fetch->source;
    const char *prefix = has_scheme(source) ? "" : *source == ':' ? "http://localhost" : "http://";
    PPU_AUTO_FREE char *whole = ppu_format("%s%s", prefix, source);
    if (!whole) {
        return ppu_out_of_memory(err);
    }
    PPU_AUTO_URI uri = {0};
    PPU_TRY(ppu_uri_parse(whole, &uri, err));
    const char *path = strcmp(uri.path, "/") == 0 ? "/debug/pprof/profile" : uri.path;
    const struct endpoint *endpoint = endpoints;
    while (!ppu_bytes_ends(ppu_bytes_of(path), endpoint->suffix)) {
        endpoint++;
    }
    PPU_AUTO_BUFFER url = {0};
    ppu_uri_add_origin(&url, &uri, true);
    ppu_buffer_puts(&url, path);
    *duration = add_query(&url, uri.query, endpoint->is_snapshot ? 0 : PPU_MAX(seconds, 0));
    ppu_fetch_free(fetch);
    fetch->url = url.failed ? NULL : ppu_strdup(ppu_buffer_text(&url));
    fetch->shown = fetch->url ? ppu_source_display_name(fetch->url) : NULL;
    bool is_allocs = ppu_bytes_ends(ppu_bytes_of(path), "/allocs");
    fetch->origin =
        (struct ppu_origin){.url = fetch->url,
                            .variant = endpoint->variant,
                            .is_difference = *duration > 0 && (endpoint->is_snapshot || is_allocs),
                            .is_of_allocations = is_allocs};
    return fetch->shown ? PPU_OK : ppu_out_of_memory(err);
}

static void explain_status(const struct ppu_http_reply *reply, struct ppu_error *err)
{
    /* Only Go's own handlers mark their text as meant for the user. */
    struct ppu_bytes words = ppu_http_header(reply, "X-Go-Pprof").size
                                 ? ppu_bytes_trim(ppu_buffer_bytes(&reply->body))
                                 : PPU_LITERAL("");
    const char *hint = NULL;
    if (reply->status == 401 || reply->status == 403) {
        hint = "pass the server's credentials with -header, or with -tls_cert and -tls_key";
    } else if (reply->status == 404) {
        hint = "check the path; a Go program serves /debug/pprof/ once it imports net/http/pprof";
    } else if (reply->status / 100 == 3) {
        hint = "redirects are not followed with -header or -tls_cert: give the final URL";
    }
    bool is_retryable = reply->status / 100 == 5 || reply->status == 408 || reply->status == 429;
    ppu_error_set(err, is_retryable ? PPU_TRANSIENT : PPU_REFUSED, hint,
                  "the server answered HTTP %ld%s%.*s", reply->status, words.size ? ": " : "",
                  PPU_BYTES_ARG(words));
}

static void receive(void *context, size_t index, struct ppu_http_reply *reply,
                    const struct ppu_error *failure)
{
    struct round *round = context;
    struct ppu_fetch *fetch = &round->fetches[round->fetch_of_request[index]];
    fetch->origin.file_time_nanos = ppu_clock_now();
    fetch->retry_after = ppu_http_retry_after(reply);
    if (failure) {
        fetch->err = *failure;
        if (failure->status == PPU_LIMIT) {
            ppu_error_hint(&fetch->err, "raise it with -max_input_size");
        } else if (failure->status == PPU_TRANSIENT && !*failure->hint) {
            ppu_error_hint(&fetch->err, "check the address; -timeout gives a slow server longer");
        }
    } else if (reply->status != 200) {
        explain_status(reply, &fetch->err);
    } else {
        fetch->body = ppu_buffer_take(&reply->body);
        if (round->listener.hear && fetch->body.size) {
            round->listener.hear(round->listener.context, fetch);
        }
    }
}

static int64_t usual_timeout(int64_t seconds)
{
    return (seconds > 0 ? seconds + seconds / 2 + MARGIN_SECONDS : USUAL_TIMEOUT_SECONDS) *
           PPU_SECOND;
}

ppu_status ppu_url_fetch_due(struct ppu_fetch *fetches, size_t count,
                             const struct ppu_fetch_options *options,
                             struct ppu_fetch_listener listener,
                             const struct ppu_observer *observer, struct ppu_error *err)
{
    PPU_AUTO_BUFFER ca_pem = {0};
    struct ppu_http_request model;
    PPU_TRY(ppu_http_request_for_source(&options->access, &ca_pem, &model, err));
    model.max_size = options->max_size ? options->max_size : SIZE_MAX;
    PPU_AUTO_FREE struct ppu_http_request *requests = ppu_calloc(count, sizeof *requests);
    PPU_AUTO_FREE size_t *fetch_of_request = ppu_calloc(count, sizeof *fetch_of_request);
    if (!requests || !fetch_of_request) {
        return ppu_out_of_memory(err);
    }
    size_t ready = 0;
    for (size_t i = 0; i < count; i++) {
        if (!fetches[i].is_due) {
            continue;
        }
        int64_t duration = 0;
        fetches[i].is_due = false;
        fetches[i].attempts++;
        fetches[i].err.status = PPU_OK;
        int64_t seconds = fetches[i].seconds ? fetches[i].seconds : options->seconds;
        if (resolve(&fetches[i], seconds, &duration, &fetches[i].err) == PPU_OK) {
            ppu_say(&observer->notes, "Fetching %s", fetches[i].shown);
            requests[ready] = model;
            requests[ready].url = fetches[i].url;
            requests[ready].timeout = model.timeout ? model.timeout : usual_timeout(duration);
            fetch_of_request[ready++] = i;
        }
    }
    struct round round = {fetches, fetch_of_request, listener};
    if (ready) {
        PPU_TRY(ppu_http_send_all(requests, ready, MOST_AT_ONCE, receive, &round, err));
    }
    for (size_t i = 0; i < count; i++) {
        if (fetches[i].err.status == PPU_NO_MEMORY) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

void ppu_fetch_free(struct ppu_fetch *fetch)
{
    free(PPU_TAKE(fetch->url));
    free(PPU_TAKE(fetch->shown));
    ppu_buffer_free(&fetch->body);
}
