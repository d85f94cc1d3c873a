#include "symbolize/remote.h"

#include "base/clock.h"
#include "base/file.h"
#include "format/scan.h"
#include "net/http.h"
#include "net/uri.h"

#include <inttypes.h>

/* Servers and proxies commonly stop at a request line of 8 KiB. */
enum { ADDRESSES_PER_GET = 400, MOST_REPLY_BYTES = 256 << 20 };

void ppu_symbol_servers_free(struct ppu_symbol_servers *servers)
{
    for (size_t i = 0; i < servers->count; i++) {
        free(servers->items[i].url);
        free(servers->items[i].shown);
        ppu_map_free(&servers->items[i].name_of_address);
        ppu_names_free(&servers->items[i].names);
    }
    free(servers->items);
}

/* As in pprof: beside the profile under Go and gperftools, and else at /symbolz. */
static char *endpoint(const struct ppu_uri *uri, bool with_login)
{
    PPU_AUTO_BUFFER url = {0};
    ppu_uri_add_origin(&url, uri, with_login);
    if (strstr(uri->path, "/pprof/")) {
        ppu_buffer_printf(&url, "%.*ssymbol", (int)(ppu_path_base(uri->path) - uri->path),
                          uri->path);
    } else {
        ppu_buffer_puts(&url, "/symbolz");
    }
    return url.failed ? NULL : ppu_strdup(ppu_buffer_text(&url));
}

ppu_status ppu_symbol_server_for(struct ppu_symbol_servers *servers, const char *source_url,
                                 struct ppu_symbol_server **server, struct ppu_error *err)
{
    PPU_AUTO_URI uri = {0};
    PPU_TRY(ppu_uri_parse(source_url, &uri, err));
    PPU_AUTO_FREE char *url = endpoint(&uri, true);
    PPU_AUTO_FREE char *shown = endpoint(&uri, false);
    if (!url || !shown || !PPU_RESERVE(*servers, 1)) {
        return ppu_out_of_memory(err);
    }
    size_t at = 0;
    while (at < servers->count && strcmp(servers->items[at].url, url) != 0) {
        at++;
    }
    if (at == servers->count) {
        servers->items[servers->count++] =
            (struct ppu_symbol_server){.url = PPU_TAKE(url), .shown = PPU_TAKE(shown)};
    }
    *server = &servers->items[at];
    return PPU_OK;
}

const char *ppu_symbol_server_name(const struct ppu_symbol_server *server, uint64_t address)
{
    uint32_t id = ppu_map_value(&server->name_of_address, address);
    return id ? server->names.items[id - 1] : NULL;
}

/* Each line is "0xADDRESS NAME". */
static ppu_status read_names(struct ppu_symbol_server *server, struct ppu_bytes reply,
                             struct ppu_error *err)
{
    while (reply.size) {
        struct ppu_bytes line = ppu_bytes_cut(&reply, '\n');
        uint64_t address;
        if (!ppu_bytes_starts(line, "0x") || memchr(line.data, '\0', line.size) ||
            !ppu_scan_hex(&line, &address)) {
            continue;
        }
        struct ppu_bytes name = ppu_bytes_trim(line);
        /* gperftools repeats the address, or gives ??, where it knows no name. */
        if (!name.size || !ppu_is_space(line.data[0]) || ppu_bytes_is(name, "??") ||
            ppu_bytes_starts(name, "0x")) {
            continue;
        }
        if (!ppu_names_adopt(&server->names, ppu_strndup(name.data, name.size)) ||
            !ppu_map_put(&server->name_of_address, address, (uint32_t)server->names.count)) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

static ppu_status send_batch(const struct ppu_symbol_server *server,
                             struct ppu_http_request request, const uint64_t *addresses,
                             size_t count, struct ppu_http_reply *reply, struct ppu_error *err)
{
    PPU_AUTO_BUFFER text = {0};
    if (server->wants_get) {
        ppu_buffer_printf(&text, "%s?", server->url);
    }
    for (size_t i = 0; i < count; i++) {
        ppu_buffer_printf(&text, "%s0x%" PRIx64, i ? "+" : "", addresses[i]);
    }
    PPU_TRY(ppu_buffer_check(&text, err));
    request.url = server->wants_get ? ppu_buffer_text(&text) : server->url;
    if (!server->wants_get) {
        request.method = "POST";
        request.body = ppu_buffer_bytes(&text);
    }
    return ppu_http_send(&request, reply, err);
}

static ppu_status ask(struct ppu_symbol_server *server, const struct ppu_source_access *access,
                      const uint64_t *addresses, size_t count, struct ppu_error *err)
{
    PPU_AUTO_BUFFER ca_pem = {0};
    struct ppu_http_request request;
    PPU_TRY(ppu_http_request_for_source(access, &ca_pem, &request, err));
    request.timeout = request.timeout ? request.timeout : PPU_MINUTE;
    request.max_size = MOST_REPLY_BYTES;
    request.follow_redirects = false; /* Another server has other addresses. */
    for (size_t done = 0; done < count;) {
        size_t size = server->wants_get ? PPU_MIN(count - done, ADDRESSES_PER_GET) : count - done;
        PPU_AUTO_REPLY reply = {0};
        PPU_TRY(send_batch(server, request, addresses + done, size, &reply, err));
        if (reply.status == 405 && !server->wants_get) {
            server->wants_get = true;
        } else if (reply.status != 200) {
            return ppu_fail(err, PPU_REFUSED, NULL, "the server answered HTTP %ld", reply.status);
        } else {
            PPU_TRY(read_names(server, ppu_buffer_bytes(&reply.body), err));
            done += size;
        }
    }
    return PPU_OK;
}

ppu_status ppu_symbol_server_ask(struct ppu_symbol_server *server,
                                 const struct ppu_source_access *access, const uint64_t *addresses,
                                 size_t count, const struct ppu_notes *notes, struct ppu_error *err)
{
    PPU_AUTO_FREE uint64_t *unknown = ppu_calloc(count, sizeof *unknown);
    if (!unknown) {
        return ppu_out_of_memory(err);
    }
    size_t unknown_count = 0;
    for (size_t i = 0; i < count && !server->has_failed; i++) {
        if (!ppu_map_has(&server->name_of_address, addresses[i])) {
            unknown[unknown_count++] = addresses[i];
            if (!ppu_map_put(&server->name_of_address, addresses[i], 0)) {
                return ppu_out_of_memory(err);
            }
        }
    }
    ppu_status status = unknown_count ? ask(server, access, unknown, unknown_count, err) : PPU_OK;
    if (status == PPU_OK || status == PPU_NO_MEMORY || status == PPU_INTERRUPTED) {
        return status;
    }
    server->has_failed = true;
    ppu_warn_of(notes, PPU_FLAW_NO_SYMBOLS, "no symbols from %s: %s", server->shown, err->message);
    return PPU_OK;
}
