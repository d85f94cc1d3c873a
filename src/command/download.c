/* Lists a project's profiles page by page, and saves those that pass the filters. The token of the
 * next page is saved after each one, and a page that is too slow or too large is asked for again at
 * a quarter of the size. */
#include "command/download.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "profile/type.h"
#include "store/store.h"

#include <inttypes.h>
#include <unistd.h>

#define PLACE_HEADING "pprof-upload resume 2, page size "

enum { LONGEST_PLACE = 64 * 1024, FIRST_PAGE_SIZE = 100 };

struct download {
    const struct ppu_download_options *options;
    const struct ppu_observer *observer;
    struct ppu_connection *connection;
    struct ppu_client client;
    struct ppu_page page;
    struct ppu_map seen_tokens;
    struct ppu_path resume_path;
    size_t listed, saved, present;
};

static void drop_download(struct download *download)
{
    ppu_connection_close(download->connection);
    ppu_buffer_free(&download->page.token);
    ppu_map_free(&download->seen_tokens);
}

static ppu_status save_profile(void *context, const struct ppu_api_profile *profile,
                               struct ppu_error *err)
{
    struct download *download = context;
    const struct ppu_download_options *options = download->options;
    PPU_TRY(ppu_cancel_check(download->observer->cancel, err));
    ppu_observer_progress(download->observer, PPU_PHASE_DOWNLOADING, ++download->listed, 0);
    if ((options->service && strcmp(options->service, profile->deployment.service) != 0) ||
        (options->version &&
         strcmp(options->version, ppu_pairs_get(&profile->deployment.labels, "version")) != 0) ||
        (options->type && options->type != profile->type)) {
        return PPU_OK;
    }
    if (profile->bytes.size == 0) {
        download->page.skipped++;
        return PPU_OK;
    }
    PPU_AUTO_BUFFER stem = {0};
    bool added = false;
    PPU_TRY(ppu_store_stem(profile, true, &stem, err));
    PPU_TRY(
        ppu_store_add(options->folder, ppu_buffer_text(&stem), profile, PPU_SYNC_NOW, &added, err));
    download->saved += added;
    download->present += !added;
    return PPU_OK;
}

/* List calls have a daily quota, so the place in the list is saved for each set of filters. */
static ppu_status load_place(struct download *download, struct ppu_error *err)
{
    const struct ppu_download_options *options = download->options;
    const char *parts[] = {download->client.project, options->service, options->version ? "=" : "",
                           options->version, ppu_type_name(options->type)};
    struct ppu_digest digest = {{0}};
    for (size_t i = 0; i < PPU_COUNT(parts); i++) {
        PPU_TRY(ppu_digest_extend(&digest, ppu_bytes_of(parts[i]), err));
    }
    download->resume_path =
        ppu_path_of("%s/resume-%016" PRIx64 ".txt", options->folder, ppu_digest_start(&digest));
    if (!ppu_file_exists(download->resume_path.text)) {
        return PPU_OK;
    }
    ppu_say(&download->observer->notes, "Resuming an unfinished download");
    PPU_AUTO_BUFFER content = {0};
    PPU_TRY(ppu_file_read(download->resume_path.text, LONGEST_PLACE, &content, NULL, err));
    struct ppu_bytes token = ppu_buffer_bytes(&content);
    /* Version 1 is the token alone, which was asked for with the largest size. */
    size_t size = PPU_LARGEST_PAGE;
    if (ppu_bytes_starts(token, PLACE_HEADING)) {
        size = strtoul(ppu_buffer_text(&content) + strlen(PLACE_HEADING), NULL, 10);
        ppu_bytes_cut(&token, '\n');
    }
    if (token.size && size >= 1 && size <= PPU_LARGEST_PAGE) {
        download->page.size = size;
        ppu_buffer_add(&download->page.token, token);
    }
    return ppu_buffer_check(&download->page.token, err);
}

static ppu_status keep_place(struct download *download, struct ppu_error *err)
{
    struct ppu_bytes token = ppu_buffer_bytes(&download->page.token);
    if (token.size == 0) {
        unlink(download->resume_path.text);
        return PPU_OK;
    }
    uint64_t hash = ppu_hash_text(token, 0);
    if (ppu_map_has(&download->seen_tokens, hash)) {
        return ppu_fail(err, PPU_REFUSED, NULL,
                        "the server repeats a page token, so the list would never end");
    }
    PPU_AUTO_BUFFER place = {0};
    ppu_buffer_printf(&place, PLACE_HEADING "%zu\n", download->page.size);
    ppu_buffer_add(&place, token);
    return !place.failed && ppu_map_put(&download->seen_tokens, hash, 1)
               ? ppu_file_write(download->resume_path.text, ppu_buffer_bytes(&place), err)
               : ppu_out_of_memory(err);
}

static void start_over(struct download *download)
{
    ppu_say(&download->observer->notes, "The saved place has expired; listing from the start");
    download->page.token.size = 0;
    download->page.size = PPU_MIN(download->page.size, (size_t)FIRST_PAGE_SIZE);
    download->page.skipped = 0;
    ppu_map_free(&download->seen_tokens);
}

static ppu_status save_pages(struct download *download, struct ppu_error *err)
{
    struct ppu_page *page = &download->page;
    /* A server may refuse a token that is old, or that it gave for another page size. */
    for (bool may_be_refused = true;;) {
        PPU_AUTO_BUFFER request = {0};
        PPU_TRY(ppu_list_request_pack(download->client.project, page, &request, err));
        struct ppu_call call = {.method = PPU_LIST_METHOD,
                                .request = ppu_buffer_bytes(&request),
                                .ends_at_timeout = page->size > 1};
        ppu_status status = ppu_client_call(&download->client, &call, err);
        PPU_AUTO_BUFFER reply = ppu_buffer_take(&call.reply);
        bool was_slow = ppu_call_timed_out(&call);
        if (page->size > 1 && (was_slow || ppu_refusal_is_about_size(&call.refusal))) {
            page->size = (page->size + 3) / 4;
            may_be_refused = true;
            ppu_say(&download->observer->notes, "The page %s; asking for %zu profiles at a time",
                    was_slow ? "took too long" : "was too large", page->size);
            continue;
        }
        if (may_be_refused && page->token.size && call.refusal.code == PPU_RPC_INVALID_ARGUMENT) {
            start_over(download);
            continue;
        }
        PPU_TRY_AT(status, err, "listing the profiles of %s", download->client.project);
        may_be_refused = false;
        PPU_TRY(ppu_list_response_unpack(ppu_buffer_bytes(&reply),
                                         (struct ppu_profile_visitor){save_profile, download}, page,
                                         err));
        PPU_TRY(keep_place(download, err));
        if (page->token.size == 0) {
            return PPU_OK;
        }
    }
}

ppu_status ppu_download(const struct ppu_download_options *options,
                        const struct ppu_connection_options *connection,
                        const struct ppu_observer *observer, struct ppu_error *err)
{
    const struct ppu_notes *notes = &observer->notes;
    PPU_AUTO(drop_download)
    struct download download = {
        .options = options, .observer = observer, .page.size = FIRST_PAGE_SIZE};
    PPU_TRY(ppu_connection_open(connection, notes, &download.connection, err));
    PPU_TRY(ppu_connection_wait(download.connection, &download.client, err));
    PPU_TRY(ppu_store_open(options->folder, err));
    PPU_TRY(load_place(&download, err));
    ppu_status status = save_pages(&download, err);
    ppu_say(notes, "Saved %zu profile(s) in %s; %zu were already there, of %zu listed%s",
            download.saved, options->folder, download.present, download.listed,
            status == PPU_OK ? "" : ". The same command goes on from here");
    if (download.page.skipped) {
        ppu_warn(
            notes,
            "the server skipped %zu profile(s) that it could not fetch; a later run may get them",
            download.page.skipped);
    }
    return status == PPU_OK ? ppu_store_write_index(options->folder, err) : status;
}
