/* A capture cannot be had again, so it is kept on disk when its delivery fails. */
#ifndef PPU_BASE_KEEP_H
#define PPU_BASE_KEEP_H

#include "base/bytes.h"
#include "base/error.h"

/* Writes to PPROF_TMPDIR, else ~/pprof, else the temporary folder, under a new name made from
 * `stem`. The caller frees `*path`. */
ppu_status ppu_keep_copy(const char *stem, struct ppu_bytes bytes, char **path,
                         struct ppu_error *err) PPU_MUST_CHECK;
/* Keeps a copy, and adds to `failure` where it is or why there is none. True if it is kept. */
bool ppu_keep_capture(const char *stem, struct ppu_bytes bytes, struct ppu_error *failure);
void ppu_keep_tell_place(const char *path, struct ppu_error *failure);

#endif
