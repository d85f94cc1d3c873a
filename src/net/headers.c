#include "net/headers.h"

#include "base/clock.h"

#include <curl/curl.h>

struct ppu_bytes ppu_http_header(const struct ppu_http_reply *reply, const char *name)
{
    return ppu_bytes_of(ppu_http_header_at(reply, name, 0));
}

bool ppu_http_time(const struct ppu_http_reply *reply, const char *name, int64_t *nanos)
{
    const char *date = ppu_http_header_at(reply, name, 0);
    time_t seconds = date ? curl_getdate(date, NULL) : 0;
    return seconds > 0 && !__builtin_mul_overflow(seconds, PPU_SECOND, nanos);
}

int64_t ppu_http_server_time(const struct ppu_http_reply *reply)
{
    int64_t nanos = 0;
    return ppu_http_time(reply, "Date", &nanos) ? nanos : ppu_clock_now();
}

/* The header is a number of seconds, or a date (RFC 9110, 10.2.3). */
int64_t ppu_http_retry_after(const struct ppu_http_reply *reply)
{
    const int64_t longest = 365 * PPU_DAY;
    const char *value = ppu_http_header_at(reply, "Retry-After", 0);
    if (value && !value[strspn(value, "0123456789")]) {
        int64_t seconds = strtoll(value, NULL, 10);
        return PPU_MIN(seconds, longest / PPU_SECOND) * PPU_SECOND;
    }
    int64_t then = 0, now = ppu_http_server_time(reply);
    return ppu_http_time(reply, "Retry-After", &then) && then > now ? PPU_MIN(then - now, longest)
                                                                    : 0;
}
