#include "symbolize/debuginfod.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "net/http.h"

#include <limits.h>
#include <unistd.h>

#define USUAL_TIMEOUT (90 * PPU_SECOND)
#define LONGEST_TRANSFER PPU_DAY

/* As in elfutils, 0 or less means no limit. */
static int64_t stall_timeout(void)
{
    const char *text = ppu_env("DEBUGINFOD_TIMEOUT");
    int64_t nanos = 0;
    return text && (*text == '-' || ppu_duration_parse(text, &nanos)) ? nanos : USUAL_TIMEOUT;
}

/* Gives the folder where elfutils keeps the files of this build id, or "" if there is no cache. */
static struct ppu_path cache_folder(const char *build_id)
{
    static const struct {
        const char *variable, *below;
    } places[] = {{"DEBUGINFOD_CACHE_PATH", ""},
                  {"XDG_CACHE_HOME", "/debuginfod_client"},
                  {"HOME", "/.cache/debuginfod_client"}};
    for (size_t i = 0; i < PPU_COUNT(places); i++) {
        const char *root = ppu_env(places[i].variable);
        if (root) {
            return ppu_path_of("%s%s/%s", root, places[i].below, build_id);
        }
    }
    return (struct ppu_path){""};
}

/* Leaves `*elf` NULL unless it is the file that was asked for. */
static ppu_status open_if_right(const char *build_id, const char *path, struct ppu_bytes content,
                                struct ppu_elf **elf, struct ppu_error *err)
{
    PPU_TRY(ppu_elf_open(path, content, elf, err));
    if (!(*elf)->handle || !ppu_build_id_equal(build_id, (*elf)->build_id)) {
        ppu_elf_free(PPU_TAKE(*elf));
    }
    return PPU_OK;
}

/* Leaves the reply's body empty if the server has no such file, or fails. */
static ppu_status download(const struct ppu_debuginfod_query *query, struct ppu_bytes server,
                           struct ppu_http_reply *reply, struct ppu_error *err)
{
    server.size -= ppu_bytes_ends(server, "/");
    PPU_AUTO_FREE char *url =
        ppu_format("%.*s/buildid/%s/debuginfo", (int)server.size, server.data, query->build_id);
    PPU_AUTO_BUFFER ca_pem = {0};
    struct ppu_http_request request;
    if (!url) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(ppu_http_request_for_source(NULL, &ca_pem, &request, err));
    request.url = url;
    request.timeout = LONGEST_TRANSFER;
    request.stall_timeout = stall_timeout();
    request.max_size = INT32_MAX;
    request.cancel = query->cancel;
    ppu_status status = ppu_http_send(&request, reply, err);
    if (status == PPU_NO_MEMORY || status == PPU_INTERRUPTED) {
        return status;
    }
    if (status != PPU_OK) {
        ppu_warn(query->notes, "DEBUGINFOD_URLS: no symbols for %s: %s", query->binary,
                 err->message);
    }
    if (reply->status != 200) {
        ppu_http_reply_free(reply);
    }
    return PPU_OK;
}

/* A cache that cannot be written costs only the next download. */
static void keep(const char *folder, const char *path, struct ppu_bytes content,
                 const struct ppu_notes *notes)
{
    struct ppu_error err;
    bool created = false;
    unlink(path); /* elfutils records a miss as an empty file. */
    if (ppu_folder_make_private(folder, &err) != PPU_OK ||
        ppu_file_create_private(path, content, &created, &err) != PPU_OK) {
        ppu_detail(notes, "the debug file is not cached: %s", err.message);
    }
}

ppu_status ppu_debuginfod_find(const struct ppu_debuginfod_query *query, struct ppu_elf **elf,
                               struct ppu_error *err)
{
    static const char blanks[] = " \t\r\n";
    const char *servers = ppu_env("DEBUGINFOD_URLS");
    *elf = NULL;
    if (!servers) {
        return PPU_OK;
    }
    struct ppu_path folder = cache_folder(query->build_id);
    bool has_cache = *folder.text;
    struct ppu_path path = ppu_path_of("%s/debuginfo", has_cache ? folder.text : query->build_id);
    if (has_cache) {
        PPU_TRY(open_if_right(query->build_id, path.text, PPU_LITERAL(""), elf, err));
    }
    while (!*elf && *(servers += strspn(servers, blanks))) {
        struct ppu_bytes server = {servers, strcspn(servers, blanks)};
        servers += server.size;
        if (ppu_bytes_starts(server, "ima:")) {
            continue; /* A policy for signatures, and no server. */
        }
        PPU_AUTO_REPLY reply = {0};
        PPU_TRY(download(query, server, &reply, err));
        struct ppu_bytes content = ppu_buffer_bytes(&reply.body);
        if (content.size) {
            PPU_TRY(open_if_right(query->build_id, path.text, content, elf, err));
        }
        if (*elf && has_cache) {
            keep(folder.text, path.text, content, query->notes);
        }
    }
    return PPU_OK;
}
