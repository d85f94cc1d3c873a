/* Finds the file behind a mapping. A wrong name is worse than none, so doubt rules a file out. */
#ifndef PPU_SYMBOLIZE_LOCATE_H
#define PPU_SYMBOLIZE_LOCATE_H

#include "base/cancel.h"
#include "base/note.h"
#include "symbolize/elf_file.h"

struct ppu_offer {
    struct ppu_elf *elf;
    bool named;
};

struct ppu_debug_download {
    char *build_id;
    struct ppu_elf *elf; /* NULL if no server had it. */
};

/* Every file that was looked at. Zeroed is empty. */
struct ppu_binaries {
    PPU_ARRAY(struct ppu_elf *) files;
    struct ppu_index file_index; /* By path. */
    PPU_ARRAY(struct ppu_offer) offers;
    PPU_ARRAY(struct ppu_debug_download) downloads;
    struct ppu_names reported;
    const char *root; /* Goes before each recorded path, unless it is NULL. */
    const struct ppu_cancel *cancel;
};

/* The files are NULL when nothing is found, and may be the same file. */
struct ppu_binary {
    struct ppu_elf *code;  /* Translates addresses. */
    struct ppu_elf *debug; /* Names them. */
    bool was_replaced;     /* The file at the recorded path is not the one that was recorded. */
};

void ppu_binaries_free(struct ppu_binaries *binaries);
/* As ppu_symbolizer_offer. */
ppu_status ppu_binaries_offer(struct ppu_binaries *binaries, const char *path,
                              struct ppu_bytes content, bool named, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Looks among the offers and in PPROF_BINARY_PATH, and says nothing. `*path` may be NULL. */
ppu_status ppu_binaries_find_by_id(struct ppu_binaries *binaries, const char *recorded_path,
                                   const char *build_id, const char **path, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Opens the debug data that the usual places have for this id. A failure shows when it is used. */
void ppu_binaries_preload(struct ppu_binaries *binaries, const char *recorded_path,
                          const char *build_id);
/* Warns, once, of each file that it rules out. */
ppu_status ppu_binaries_locate(struct ppu_binaries *binaries, const struct ppu_profile *profile,
                               uint32_t mapping, struct ppu_binary *found,
                               const struct ppu_notes *notes, struct ppu_error *err) PPU_MUST_CHECK;

#endif
