/* Times and durations, all in nanoseconds. */
#ifndef PPU_BASE_CLOCK_H
#define PPU_BASE_CLOCK_H

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

#define PPU_MICROSECOND INT64_C(1000)
#define PPU_MILLISECOND (1000 * PPU_MICROSECOND)
#define PPU_SECOND (1000 * PPU_MILLISECOND)
#define PPU_MINUTE (60 * PPU_SECOND)
#define PPU_HOUR (60 * PPU_MINUTE)
#define PPU_DAY (24 * PPU_HOUR)

/* Returned by value, so that it can stand in an argument list: ppu_time_text(now).text */
struct ppu_short_text {
    char text[48];
};

int64_t ppu_clock_now(void);    /* Since 1970. */
int64_t ppu_clock_steady(void); /* For deadlines; never jumps. */

/* RFC 3339 in UTC, to the second or to the microsecond. */
struct ppu_short_text ppu_time_text(int64_t nanos);
struct ppu_short_text ppu_time_text_micros(int64_t nanos);
/* To the microsecond, without "-" and ":", for file names. */
struct ppu_short_text ppu_time_text_compact(int64_t nanos);
bool ppu_time_parse(const char *rfc3339, int64_t *nanos);
/* Go's forms ("90s", "1h30m", "250ms") and days ("2d"). A bare number is seconds. */
bool ppu_duration_parse(const char *text, int64_t *nanos);

#endif
