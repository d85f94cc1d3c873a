/* HTTP addresses, split by the parser that also dials them. */
#ifndef PPU_NET_URI_H
#define PPU_NET_URI_H

#include "base/buffer.h"

/* A part that is absent is NULL. `host` (IPv6 in brackets) and `path` never are. */
struct ppu_uri {
    bool tls;
    char *user;
    char *password;
    char *host;
    char *port;
    char *path;
    char *query;
};

#define PPU_AUTO_URI PPU_AUTO(ppu_uri_free) struct ppu_uri

/* Accepts http and https only. The error does not quote `text`, which may hold a secret. */
ppu_status ppu_uri_parse(const char *text, struct ppu_uri *uri, struct ppu_error *err)
    PPU_MUST_CHECK;
void ppu_uri_free(struct ppu_uri *uri);
/* Appends HOST or HOST:PORT. */
void ppu_uri_add_address(struct ppu_buffer *out, const struct ppu_uri *uri);
/* Appends the scheme and the address, with the user and password if `with_login`. */
void ppu_uri_add_origin(struct ppu_buffer *out, const struct ppu_uri *uri, bool with_login);

/* Whether a name or a literal address, with or without brackets, means this machine. */
bool ppu_host_is_loopback(const char *host);

#endif
