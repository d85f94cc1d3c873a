/* The strptime formats of {time:FORMAT}. */
#ifndef PPU_SOURCE_TIME_FORMAT_H
#define PPU_SOURCE_TIME_FORMAT_H

#include "base/buffer.h"

/* Appends a regular expression for what the format reads. PPU_USAGE for an unknown conversion. */
ppu_status ppu_time_format_add_regex(struct ppu_buffer *regex, struct ppu_bytes format,
                                     struct ppu_error *err) PPU_MUST_CHECK;
/* PPU_USAGE unless the format names one day. */
ppu_status ppu_time_format_check(const char *format, struct ppu_error *err) PPU_MUST_CHECK;
/* In UTC, unless the text has a zone. False for a time that does not exist. */
bool ppu_time_format_parse(const char *format, const char *text, int64_t *nanos);

#endif
