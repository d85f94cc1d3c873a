/* Naming and keeping fresh captures. They cannot be had again, so they outlive a failure. */
#ifndef PPU_CAPTURE_KEEP_H
#define PPU_CAPTURE_KEEP_H

#include "base/bytes.h"
#include "pipeline/options.h"

/* SUBJECT-WHAT-YYYYmmddHHMMSS, in local time. The caller frees it; NULL when out of memory. */
char *ppu_capture_name(const char *subject, const char *what, int64_t time_nanos) PPU_MUST_CHECK;
/* Adds to `failure` where the capture is. */
void ppu_capture_tell_place(const char *path, struct ppu_error *failure);
/* Writes the bytes to disk, and adds to `failure` where they are, or why they are not. */
void ppu_capture_keep(const char *name, struct ppu_bytes bytes, struct ppu_error *failure);
/* Before a capture starts: fails if the folder or the picture that it is to be saved with cannot
 * be made. */
ppu_status ppu_capture_check_saving(const struct ppu_sink_options *sinks, struct ppu_error *err)
    PPU_MUST_CHECK;

#endif
