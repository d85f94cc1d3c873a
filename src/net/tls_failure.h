/* Why a TLS handshake failed, which decides whether another attempt can help. */
#ifndef PPU_NET_TLS_FAILURE_H
#define PPU_NET_TLS_FAILURE_H

enum ppu_tls_failure {
    PPU_TLS_OTHER,              /* It may pass, or is no failure of TLS at all. */
    PPU_TLS_SERVER_CERTIFICATE, /* We do not accept the server's certificate. */
    PPU_TLS_CLIENT_CERTIFICATE, /* The server wants a certificate, or does not accept ours. */
    PPU_TLS_NOT_SPOKEN,         /* The server answered in plain text. */
};

/* `message` is gRPC's or libcurl's. They hand on OpenSSL's error code only as part of that text. */
enum ppu_tls_failure ppu_tls_failure_of(const char *message);

#endif
