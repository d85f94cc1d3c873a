#ifndef PPU_CAPTURE_NAME_H
#define PPU_CAPTURE_NAME_H

#include "base/clock.h"

/* SUBJECT-WHAT-YYYYmmddHHMMSS, in local time. The caller frees it; NULL when out of memory. */
char *ppu_capture_name(const char *subject, const char *what, int64_t time_nanos) PPU_MUST_CHECK;

#endif
