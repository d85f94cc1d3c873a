/* What the headers of a reply say. */
#ifndef PPU_NET_HEADERS_H
#define PPU_NET_HEADERS_H

#include "net/http.h"

/* Empty when there is no such header. It lasts until the next header is asked for. */
struct ppu_bytes ppu_http_header(const struct ppu_http_reply *reply, const char *name);
/* The time in a header such as Date. */
bool ppu_http_time(const struct ppu_http_reply *reply, const char *name, int64_t *nanos);
/* The time by the server's clock, which may differ from ours. Without a Date header it is ours. */
int64_t ppu_http_server_time(const struct ppu_http_reply *reply);
/* The nanoseconds that Retry-After asks us to wait, or 0. */
int64_t ppu_http_retry_after(const struct ppu_http_reply *reply);

#endif
