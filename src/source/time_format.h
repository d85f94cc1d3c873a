/* Reads the strptime formats of {time:FORMAT}. */
#ifndef PPU_SOURCE_TIME_FORMAT_H
#define PPU_SOURCE_TIME_FORMAT_H

#include "base/buffer.h"

/* Appends a regular expression for what the format reads. An unknown conversion is PPU_USAGE. */
ppu_status ppu_time_format_add_regex(struct ppu_buffer *regex, struct ppu_bytes format,
                                     struct ppu_error *err) PPU_MUST_CHECK;
/* Fails with PPU_USAGE unless the format names one day. */
ppu_status ppu_time_format_check(const char *format, struct ppu_error *err) PPU_MUST_CHECK;
/* Parses a time in UTC, unless the text has a zone. Returns false if no such time exists. */
bool ppu_time_format_parse(const char *format, const char *text, int64_t *nanos);

#endif
