#include "base/clock.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * PPU_SECOND + now.tv_nsec;
}

int64_t ppu_clock_now(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t ppu_clock_steady(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static struct ppu_short_text time_text(int64_t nanos, bool with_micros)
{
    int64_t fraction = nanos % PPU_SECOND;
    time_t seconds = nanos / PPU_SECOND - (fraction < 0);
    struct tm parts;
    gmtime_r(&seconds, &parts);
    struct ppu_short_text out;
    size_t size = strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    if (with_micros) {
        snprintf(out.text + size - 1, sizeof out.text - size, ".%06dZ",
                 (int)((fraction + PPU_SECOND) % PPU_SECOND / PPU_MICROSECOND));
    }
    return out;
}

struct ppu_short_text ppu_time_text(int64_t nanos)
{
    return time_text(nanos, false);
}

struct ppu_short_text ppu_time_text_micros(int64_t nanos)
{
    return time_text(nanos, true);
}

struct ppu_short_text ppu_time_text_compact(int64_t nanos)
{
    struct ppu_short_text time = ppu_time_text_micros(nanos);
    size_t size = 0;
    for (const char *c = time.text; *c; c++) {
        if (*c != '-' && *c != ':') {
            time.text[size++] = *c;
        }
    }
    time.text[size] = '\0';
    return time;
}

/* Reads ".123" as that share of `unit`. */
static int64_t take_fraction(const char **text, int64_t unit)
{
    int64_t share = 0;
    if (**text == '.') {
        for ((*text)++; isdigit((unsigned char)**text); (*text)++) {
            unit /= 10;
            share += (**text - '0') * unit;
        }
    }
    return share;
}

bool ppu_time_parse(const char *rfc3339, int64_t *nanos)
{
    struct tm parts = {0};
    const char *rest = strptime(rfc3339, "%Y-%m-%dT%H:%M:%S", &parts);
    if (!rest) {
        return false;
    }
    int64_t fraction = take_fraction(&rest, PPU_SECOND);
    struct tm zone = {0};
    rest = strptime(rest, "%z", &zone);
    return rest && !*rest &&
           !__builtin_mul_overflow(timegm(&parts) - zone.tm_gmtoff, PPU_SECOND, nanos) &&
           !__builtin_add_overflow(*nanos, fraction, nanos);
}

static int64_t duration_unit(const char *name, size_t size)
{
    static const struct {
        const char *name;
        int64_t nanos;
    } units[] = {{"ns", 1},         {"us", PPU_MICROSECOND}, {"ms", PPU_MILLISECOND},
                 {"s", PPU_SECOND}, {"m", PPU_MINUTE},       {"h", PPU_HOUR},
                 {"d", PPU_DAY}};
    for (size_t i = 0; i < PPU_COUNT(units); i++) {
        if (strlen(units[i].name) == size && strncmp(units[i].name, name, size) == 0) {
            return units[i].nanos;
        }
    }
    return 0;
}

bool ppu_duration_parse(const char *text, int64_t *nanos)
{
    bool bare = text[strspn(text, "0123456789.")] == '\0';
    *nanos = 0;
    do {
        size_t number_size = strspn(text, "0123456789.");
        const char *name = text + number_size;
        size_t name_size = strcspn(name, "0123456789.");
        int64_t unit = bare ? PPU_SECOND : duration_unit(name, name_size);
        if (!unit || strspn(text, ".") == number_size) {
            return false;
        }
        int64_t part = 0;
        for (; isdigit((unsigned char)*text); text++) {
            if (__builtin_mul_overflow(part, 10, &part) ||
                __builtin_add_overflow(part, (*text - '0') * unit, &part)) {
                return false;
            }
        }
        if (__builtin_add_overflow(part, take_fraction(&text, unit), &part) || text != name ||
            __builtin_add_overflow(*nanos, part, nanos)) {
            return false;
        }
        text += name_size;
    } while (*text);
    /* A century at most, so that adding it to a time cannot overflow. */
    return *nanos <= 36500 * PPU_DAY;
}
