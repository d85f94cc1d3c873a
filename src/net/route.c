#include "net/route.h"

#include "base/file.h"
#include "base/text.h"
#include "net/base64.h"
#include "net/uri.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdio.h>
#include <strings.h>

enum { MOST_CA_BYTES = 16 << 20 };

struct endpoint {
    char host[256]; /* Without brackets or a closing dot. */
    char port[8];   /* Empty if none is given. */
};

static struct endpoint split_endpoint(struct ppu_bytes address)
{
    struct ppu_bytes host = address;
    struct ppu_bytes port = PPU_LITERAL("");
    if (ppu_bytes_starts(address, "[")) {
        port = ppu_bytes_skip(address, 1);
        host = ppu_bytes_cut(&port, ']');
        port = ppu_bytes_skip(port, 1);
    } else if (memchr(address.data, ':', address.size) ==
               memrchr(address.data, ':', address.size)) {
        port = address;
        host = ppu_bytes_cut(&port, ':');
    }
    host.size -= ppu_bytes_ends(host, ".");
    struct endpoint endpoint;
    snprintf(endpoint.host, sizeof endpoint.host, "%.*s", (int)host.size, host.data);
    snprintf(endpoint.port, sizeof endpoint.port, "%.*s", (int)port.size, port.data);
    return endpoint;
}

/* `network` is an address, or a range such as 10.0.0.0/8. */
static bool network_holds(const char *network, const char *host)
{
    char base[INET6_ADDRSTRLEN];
    size_t base_size = strcspn(network, "/");
    snprintf(base, sizeof base, "%.*s", (int)base_size, network);
    int family = strchr(host, ':') ? AF_INET6 : AF_INET;
    uint8_t wanted[16];
    uint8_t actual[16];
    if (inet_pton(family, base, wanted) != 1 || inet_pton(family, host, actual) != 1) {
        return false;
    }
    unsigned long width = family == AF_INET6 ? 128 : 32;
    unsigned long bits = network[base_size] ? strtoul(network + base_size + 1, NULL, 10) : width;
    for (unsigned long bit = 0; bit < PPU_MIN(bits, width); bit++) {
        if ((wanted[bit / 8] ^ actual[bit / 8]) & (0x80 >> bit % 8)) {
            return false;
        }
    }
    return true;
}

static bool domain_holds(const char *domain, const char *host)
{
    domain += strspn(domain, "*.");
    size_t size = strlen(domain);
    size_t host_size = strlen(host);
    return size && host_size >= size && strcasecmp(host + host_size - size, domain) == 0 &&
           (host_size == size || host[host_size - size - 1] == '.');
}

static bool is_exempt(const struct endpoint *target)
{
    const char *list = ppu_env("no_proxy") ? ppu_env("no_proxy") : ppu_env("NO_PROXY");
    while (list && *list) {
        struct ppu_bytes entry = {list, strcspn(list, ", \t")};
        list += entry.size + (list[entry.size] != '\0');
        struct endpoint rule = split_endpoint(entry);
        bool port_matches = !*rule.port || strcmp(rule.port, target->port) == 0;
        if (port_matches && (strcmp(rule.host, "*") == 0 || domain_holds(rule.host, target->host) ||
                             network_holds(rule.host, target->host))) {
            return true;
        }
    }
    return false;
}

struct proxy_parts {
    struct ppu_bytes scheme, login, address;
};

/* Splits at the last '@', because people do not escape the ones in their passwords. */
static struct proxy_parts split_proxy(struct ppu_bytes url)
{
    struct proxy_parts parts = {.scheme = PPU_LITERAL("http")};
    struct ppu_bytes rest = url;
    struct ppu_bytes scheme = ppu_bytes_cut(&rest, ':');
    if (ppu_bytes_starts(rest, "//")) {
        parts.scheme = scheme;
        url = ppu_bytes_skip(rest, 2);
    }
    struct ppu_bytes place = ppu_bytes_cut_last(&url, '@');
    parts.login = url;
    parts.address = ppu_bytes_cut(&place, '/');
    return parts;
}

static ppu_status normalize(const char *value, struct ppu_proxy *proxy, struct ppu_error *err)
{
    static const struct {
        const char *name;
        const char *port;
    } schemes[] = {{"http", "80"},      {"https", "443"},   {"socks4", "1080"},
                   {"socks4a", "1080"}, {"socks5", "1080"}, {"socks5h", "1080"}};
    struct proxy_parts parts = split_proxy(ppu_bytes_trim(ppu_bytes_of(value)));
    struct endpoint endpoint = split_endpoint(parts.address);
    size_t row = 0;
    while (row < PPU_COUNT(schemes) && !ppu_bytes_is_any_case(parts.scheme, schemes[row].name)) {
        row++;
    }
    if (row == PPU_COUNT(schemes) || !*endpoint.host ||
        endpoint.port[strspn(endpoint.port, "0123456789")]) {
        return ppu_fail(err, PPU_FAILED, "write it as http://[USER:PASSWORD@]HOST:PORT",
                        "%s does not hold a proxy's address", proxy->variable);
    }
    bool v6 = strchr(endpoint.host, ':') != NULL;
    ppu_buffer_printf(&proxy->shown, "%s://%s%s%s:%s", schemes[row].name, v6 ? "[" : "",
                      endpoint.host, v6 ? "]" : "",
                      *endpoint.port ? endpoint.port : schemes[row].port);
    ppu_buffer_printf(&proxy->url, "%s://", schemes[row].name);
    PPU_AUTO_BUFFER login = {0};
    ppu_unescape_url(&login, parts.login);
    if (login.size) {
        struct ppu_bytes password = ppu_buffer_bytes(&login);
        ppu_escape_url(&proxy->url, ppu_bytes_cut(&password, ':'), "-._~");
        ppu_buffer_putc(&proxy->url, ':');
        ppu_escape_url(&proxy->url, password, "-._~");
        ppu_buffer_putc(&proxy->url, '@');
    }
    ppu_buffer_add(&proxy->url, split_proxy(ppu_buffer_bytes(&proxy->shown)).address);
    return login.failed || proxy->url.failed || proxy->shown.failed ? ppu_out_of_memory(err)
                                                                    : PPU_OK;
}

ppu_status ppu_proxy_choose(const char *address, bool tls, struct ppu_proxy *proxy,
                            struct ppu_error *err)
{
    *proxy = (struct ppu_proxy){0};
    struct endpoint target = split_endpoint(ppu_bytes_of(address));
    if (!*target.port) {
        snprintf(target.port, sizeof target.port, "%s", tls ? "443" : "80");
    }
    /* Plain text for this machine must not leave it. */
    if ((!tls && ppu_host_is_loopback(target.host)) || is_exempt(&target)) {
        return PPU_OK;
    }
    const char *variables[] = {tls ? "https_proxy" : "http_proxy",
                               tls ? "HTTPS_PROXY" : "HTTP_PROXY", "all_proxy", "ALL_PROXY"};
    for (size_t i = 0; i < PPU_COUNT(variables); i++) {
        const char *value = ppu_env(variables[i]);
        if (value) {
            proxy->variable = variables[i];
            return normalize(value, proxy, err);
        }
    }
    return PPU_OK;
}

ppu_status ppu_proxy_for_grpc(const struct ppu_proxy *proxy, struct ppu_buffer *url,
                              struct ppu_buffer *header, struct ppu_error *err)
{
    if (!proxy->url.size) {
        return PPU_OK;
    }
    struct proxy_parts parts = split_proxy(ppu_buffer_bytes(&proxy->url));
    if (!ppu_bytes_is(parts.scheme, "http")) {
        return ppu_fail(err, PPU_FAILED,
                        "set https_proxy to an http:// proxy, or list the API's host in no_proxy",
                        "gRPC cannot use the proxy %.*s from %s", PPU_BYTES_ARG(proxy->shown),
                        proxy->variable);
    }
    ppu_buffer_add(url, ppu_buffer_bytes(&proxy->shown));
    PPU_AUTO_BUFFER login = {0};
    ppu_unescape_url(&login, parts.login);
    if (login.size) {
        ppu_buffer_puts(header, "Proxy-Authorization:Basic ");
        ppu_base64_encode(header, ppu_buffer_bytes(&login));
    }
    return login.failed || url->failed || header->failed ? ppu_out_of_memory(err) : PPU_OK;
}

void ppu_proxy_free(struct ppu_proxy *proxy)
{
    if (proxy->url.data) {
        OPENSSL_cleanse(proxy->url.data, proxy->url.size);
    }
    ppu_buffer_free(&proxy->url);
    ppu_buffer_free(&proxy->shown);
    proxy->variable = NULL;
}

static bool holds_certificate(struct ppu_bytes pem)
{
    BIO *stream = BIO_new_mem_buf(pem.data, (int)pem.size);
    X509 *certificate = stream ? PEM_read_bio_X509_AUX(stream, NULL, NULL, (char[]){""}) : NULL;
    bool found = certificate != NULL;
    X509_free(certificate);
    BIO_free(stream);
    ERR_clear_error();
    return found;
}

ppu_status ppu_ca_load(const char *ca_file, struct ppu_buffer *pem, struct ppu_error *err)
{
    bool given = ca_file && *ca_file;
    const char *path = given ? ca_file : ppu_env("SSL_CERT_FILE");
    const char *origin = given ? "the CA file" : "SSL_CERT_FILE";
    if (!path) {
        return PPU_OK;
    }
    PPU_TRY_AT(ppu_file_read(path, MOST_CA_BYTES, pem, NULL, err), err, "%s", origin);
    if (!holds_certificate(ppu_buffer_bytes(pem))) {
        return ppu_fail(err, PPU_FAILED, "it must be PEM, with BEGIN CERTIFICATE lines",
                        "%s: %s holds no certificate", origin, path);
    }
    return PPU_OK;
}

const char *ppu_ca_caveat(void)
{
    return ppu_env("SSL_CERT_FILE")
               ? ". SSL_CERT_FILE is set, and replaces the system's roots unless such a flag is "
                 "given: unset it, or add the system's roots to that file"
               : "";
}
