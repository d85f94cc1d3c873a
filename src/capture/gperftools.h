/* What recording a command and recording in this process both know about gperftools. */
#ifndef PPU_CAPTURE_GPERFTOOLS_H
#define PPU_CAPTURE_GPERFTOOLS_H

#include "base/bytes.h"
#include "base/note.h"

/* The name or path under which the dynamic loader finds gperftools' profiler. */
const char *ppu_gperftools_library(void);
#define PPU_GPERFTOOLS_HINT                                                                        \
    "install it (Debian: libgoogle-perftools4), or set PPROF_UPLOAD_LIBPROFILER to its path"

/* Cuts a file down to the profile of the process that opened it. A fork records nothing, but on
 * exit it writes what it inherited to its parent's file, so adding the profiles up would count the
 * samples from before the fork twice. */
ppu_status ppu_gperftools_drop_forks(struct ppu_bytes *content, const struct ppu_notes *notes,
                                     struct ppu_error *err) PPU_MUST_CHECK;

#endif
