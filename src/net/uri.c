#include "net/uri.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <stdio.h>
#include <strings.h>

static void drop_handle(CURLU **handle)
{
    curl_url_cleanup(*handle);
}

ppu_status ppu_uri_parse(const char *text, struct ppu_uri *uri, struct ppu_error *err)
{
    *uri = (struct ppu_uri){.tls = strncasecmp(text, "https://", 8) == 0};
    if (!uri->tls && strncasecmp(text, "http://", 7) != 0) {
        return ppu_fail(err, PPU_FAILED, NULL, "not an http:// or https:// URL");
    }
    PPU_AUTO(drop_handle) CURLU *handle = curl_url();
    if (!handle) {
        return ppu_out_of_memory(err);
    }
    CURLUcode code = curl_url_set(handle, CURLUPART_URL, text, 0);
    if (code != CURLUE_OK) {
        return ppu_fail(err, PPU_FAILED, NULL, "not a valid URL: %s", curl_url_strerror(code));
    }
    const struct {
        CURLUPart part;
        char **into;
    } parts[] = {{CURLUPART_USER, &uri->user}, {CURLUPART_PASSWORD, &uri->password},
                 {CURLUPART_HOST, &uri->host}, {CURLUPART_PORT, &uri->port},
                 {CURLUPART_PATH, &uri->path}, {CURLUPART_QUERY, &uri->query}};
    for (size_t i = 0; i < PPU_COUNT(parts); i++) {
        if (curl_url_get(handle, parts[i].part, parts[i].into, 0) == CURLUE_OUT_OF_MEMORY) {
            return ppu_out_of_memory(err);
        }
    }
    return uri->host && uri->path ? PPU_OK : ppu_fail(err, PPU_FAILED, NULL, "the URL has no host");
}

void ppu_uri_free(struct ppu_uri *uri)
{
    char *parts[] = {uri->user, uri->password, uri->host, uri->port, uri->path, uri->query};
    for (size_t i = 0; i < PPU_COUNT(parts); i++) {
        curl_free(parts[i]);
    }
    *uri = (struct ppu_uri){0};
}

void ppu_uri_add_address(struct ppu_buffer *out, const struct ppu_uri *uri)
{
    ppu_buffer_puts(out, uri->host);
    if (uri->port) {
        ppu_buffer_printf(out, ":%s", uri->port);
    }
}

void ppu_uri_add_origin(struct ppu_buffer *out, const struct ppu_uri *uri, bool with_login)
{
    ppu_buffer_puts(out, uri->tls ? "https://" : "http://");
    if (with_login && uri->user) {
        ppu_buffer_printf(out, "%s:%s@", uri->user, uri->password ? uri->password : "");
    }
    ppu_uri_add_address(out, uri);
}

bool ppu_host_is_loopback(const char *host)
{
    char bare[INET6_ADDRSTRLEN + 1];
    host += *host == '[';
    snprintf(bare, sizeof bare, "%.*s", (int)strcspn(host, "]"), host);
    struct in_addr v4;
    struct in6_addr v6;
    return strcasecmp(bare, "localhost") == 0 ||
           (inet_pton(AF_INET, bare, &v4) == 1 && ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET) ||
           (inet_pton(AF_INET6, bare, &v6) == 1 && memcmp(&v6, &in6addr_loopback, sizeof v6) == 0);
}
