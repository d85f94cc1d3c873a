/* The choices that libcurl and gRPC must make alike: which proxy, and which certificates. */
#ifndef PPU_NET_ROUTE_H
#define PPU_NET_ROUTE_H

#include "base/buffer.h"

/* Zeroed, and empty `url`, mean a direct connection. */
struct ppu_proxy {
    struct ppu_buffer url;   /* May hold a password. */
    struct ppu_buffer shown; /* The same without it. */
    const char *variable;    /* The environment variable that chose it. */
};

/* `address` is HOST or HOST:PORT. */
ppu_status ppu_proxy_choose(const char *address, bool tls, struct ppu_proxy *proxy,
                            struct ppu_error *err) PPU_MUST_CHECK;
/* The proxy as gRPC needs it: `url` is http://HOST:PORT, and `header` is empty or a whole
 * "Proxy-Authorization:Basic ..." line. An error for a proxy that gRPC cannot use. */
ppu_status ppu_proxy_for_grpc(const struct ppu_proxy *proxy, struct ppu_buffer *url,
                              struct ppu_buffer *header, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_proxy_free(struct ppu_proxy *proxy);

/* Reads the roots in `ca_file`, else in SSL_CERT_FILE. Leaves `pem` empty when neither is set,
 * which means the system's. An unreadable file, or one without certificates, is an error. */
ppu_status ppu_ca_load(const char *ca_file, struct ppu_buffer *pem, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Words to append to the hint for a certificate that does not verify; often "". */
const char *ppu_ca_caveat(void);

#endif
