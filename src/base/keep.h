/* The folder where copies of captures go, as in pprof. */
#ifndef PPU_BASE_KEEP_H
#define PPU_BASE_KEEP_H

#include "base/bytes.h"
#include "base/error.h"

/* Writes to PPROF_TMPDIR, else ~/pprof, else the temporary folder, under a new name made from
 * `stem`. Only the user can read it. The caller frees `*path`. */
ppu_status ppu_keep_copy(const char *stem, struct ppu_bytes bytes, char **path,
                         struct ppu_error *err) PPU_MUST_CHECK;

#endif
