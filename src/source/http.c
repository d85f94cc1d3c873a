/* This kind opens URLs. Captures start together, so that replicas are profiled over the same time.
 * A stored file is fetched in its turn, and is asked for again after a failure that may pass. */
#include "base/keep.h"
#include "net/backoff.h"
#include "source/kind.h"
#include "source/url.h"

#include <fcntl.h>

enum { FILES_AT_ONCE = 16, MOST_ATTEMPTS = 4 };

struct urls {
    const struct ppu_source_context *context;
    struct ppu_fetch *fetches;
    char **kept_paths;
    size_t count;
    size_t opened;
};

static void end(void *state)
{
    struct urls *urls = state;
    for (size_t i = 0; i < urls->count; i++) {
        ppu_fetch_free(&urls->fetches[i]);
        free(urls->kept_paths[i]);
    }
    free(urls->fetches);
    free(urls->kept_paths);
    free(urls);
}

/* Moves the body to a file, which outlives a failed upload. It stays if no folder takes it. */
static void keep_body(void *context, struct ppu_fetch *fetch)
{
    const struct urls *urls = context;
    const struct ppu_notes *notes = &urls->context->observer->notes;
    char **path = &urls->kept_paths[fetch - urls->fetches];
    struct ppu_bytes rest = ppu_bytes_of(strstr(fetch->shown, "//") + 2);
    struct ppu_bytes address = ppu_bytes_cut(&rest, '/');
    rest = ppu_bytes_cut(&rest, '?');
    rest.size -= ppu_bytes_ends(rest, "/");
    struct ppu_bytes name = ppu_bytes_cut_last(&rest, '/');
    PPU_AUTO_FREE char *stem =
        ppu_format("pprof.%.*s.%.*s", PPU_BYTES_ARG(address), PPU_BYTES_ARG(name));
    struct ppu_error err;
    ppu_status status = stem ? ppu_keep_copy(stem, ppu_buffer_bytes(&fetch->body), path, &err)
                             : ppu_out_of_memory(&err);
    if (status == PPU_OK) {
        ppu_say(notes, "Saved profile in %s", *path);
        ppu_buffer_free(&fetch->body);
    } else if (status == PPU_NO_MEMORY) {
        fetch->err = err;
    } else {
        ppu_warn(notes, "no copy of %s is kept: %s", fetch->shown, err.message);
    }
}

static ppu_status fetch_due(struct urls *urls, size_t first, size_t count, struct ppu_error *err)
{
    return ppu_url_fetch_due(urls->fetches + first, count, urls->context->options,
                             (struct ppu_fetch_listener){keep_body, urls}, urls->context->observer,
                             err);
}

static ppu_status begin(const struct ppu_source_context *context, const char *const *sources,
                        size_t count, void **state, struct ppu_error *err)
{
    struct urls *urls = *state = ppu_calloc(1, sizeof *urls);
    if (urls) {
        *urls = (struct urls){context, ppu_calloc(count, sizeof *urls->fetches),
                              ppu_calloc(count, sizeof *urls->kept_paths), 0, 0};
    }
    if (!urls || !urls->fetches || !urls->kept_paths) {
        return ppu_out_of_memory(err);
    }
    size_t captures = 0;
    for (; urls->count < count; urls->count++) {
        struct ppu_fetch *fetch = &urls->fetches[urls->count];
        fetch->source = sources[urls->count];
        captures += fetch->is_due = !ppu_url_is_stored_file(fetch->source, context->options);
    }
    if (captures && context->sources->shard.count > 1) {
        return ppu_fail(err, PPU_USAGE, "save the profiles first, or leave out -shard",
                        "-shard is for stored files, but a URL among the sources records live");
    }
    PPU_TRY(fetch_due(urls, 0, count, err));
    size_t fetched = 0;
    for (size_t i = 0; i < count; i++) {
        fetched += urls->fetches[i].attempts && urls->fetches[i].err.status == PPU_OK;
    }
    if (captures && context->sources->keep_going) {
        ppu_say(&context->observer->notes, "Fetched %zu source profiles out of %zu", fetched,
                captures);
    }
    return PPU_OK;
}

/* The files after it come along, so that their waits overlap. */
static ppu_status fetch_stored_file(struct urls *urls, size_t index, struct ppu_error *err)
{
    struct ppu_fetch *fetch = &urls->fetches[index];
    if (!fetch->attempts) {
        size_t count = PPU_MIN(urls->count - index, (size_t)FILES_AT_ONCE);
        for (size_t i = 0; i < count; i++) {
            fetch[i].is_due = !fetch[i].attempts;
        }
        PPU_TRY(fetch_due(urls, index, count, err));
    }
    while (fetch->err.status == PPU_TRANSIENT && fetch->attempts < MOST_ATTEMPTS &&
           fetch->retry_after <= 60 * PPU_SECOND) {
        int64_t backoff = ppu_backoff(fetch->attempts, PPU_SECOND / 4, PPU_SECOND, ppu_random());
        ppu_sleep(urls->context->observer->cancel, PPU_MAX(backoff, fetch->retry_after));
        fetch->is_due = true;
        PPU_TRY(fetch_due(urls, index, 1, err));
    }
    return PPU_OK;
}

static ppu_status open_url(void *state, const char *source, struct ppu_visit *visit,
                           struct ppu_error *err)
{
    struct urls *urls = state;
    size_t index = urls->opened++;
    struct ppu_fetch *fetch = &urls->fetches[index];
    bool is_stored = ppu_url_is_stored_file(source, urls->context->options);
    if (is_stored) {
        PPU_TRY(fetch_stored_file(urls, index, err));
    }
    if (fetch->shown) {
        free(visit->file.name);
        visit->file.name = PPU_TAKE(fetch->shown);
    }
    PPU_TRY(ppu_error_pass_on(&fetch->err, err));
    visit->is_listed = false; /* -include is about files. */
    visit->file.origin = fetch->origin;
    if (!is_stored) {
        /* The endpoints of one server differ only after the last slash of their paths. */
        struct ppu_bytes name = ppu_bytes_of(visit->file.name);
        name = ppu_bytes_cut(&name, '?');
        ppu_bytes_cut_last(&name, '/');
        visit->file.origin.instance = ppu_fingerprint(name, 0);
    }
    visit->file.data = ppu_buffer_take(&fetch->body);
    const char *kept = urls->kept_paths[index];
    visit->rest.fd = kept ? open(kept, O_RDONLY | O_CLOEXEC) : -1;
    return kept && visit->rest.fd < 0 ? ppu_fail_errno(err, "cannot open %s", kept) : PPU_OK;
}

static bool is_one_file(const char *source)
{
    (void)source;
    return true;
}

const struct ppu_source_kind ppu_http_kind = {ppu_url_is_source, begin, open_url, end, is_one_file};
