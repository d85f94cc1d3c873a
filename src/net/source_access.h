#ifndef PPU_NET_SOURCE_ACCESS_H
#define PPU_NET_SOURCE_ACCESS_H

#include "base/alloc.h"
#include "base/cancel.h"

#include <stdint.h>

/* How to reach the servers that profiles come from. Never used towards Google. */
struct ppu_source_access {
    struct ppu_names headers; /* "Name: value" */
    const char *tls_ca;
    const char *tls_cert;
    const char *tls_key;
    int64_t timeout; /* Nanoseconds; 0 picks one from the profile's duration. */
    const struct ppu_cancel *cancel;
};

#endif
