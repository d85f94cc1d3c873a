/* Debug files from the servers in DEBUGINFOD_URLS, kept in the cache that gdb and perf use too. */
#ifndef PPU_SYMBOLIZE_DEBUGINFOD_H
#define PPU_SYMBOLIZE_DEBUGINFOD_H

#include "base/cancel.h"
#include "base/note.h"
#include "symbolize/elf_file.h"

struct ppu_debuginfod_query {
    const char *build_id; /* Hexadecimal digits only. */
    const char *binary;   /* For messages. */
    const struct ppu_cancel *cancel;
    const struct ppu_notes *notes;
};

/* Leaves `*elf` NULL if no file has this build id. A server that fails is a warning. */
ppu_status ppu_debuginfod_find(const struct ppu_debuginfod_query *query, struct ppu_elf **elf,
                               struct ppu_error *err) PPU_MUST_CHECK;

#endif
