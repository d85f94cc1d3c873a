/* From an address to its source lines. A compilation unit is read when it is first hit. */
#ifndef PPU_SYMBOLIZE_DWARF_INDEX_H
#define PPU_SYMBOLIZE_DWARF_INDEX_H

#include "base/alloc.h"

#include <libelf.h>
#include <stdint.h>

/* The strings may be NULL, and live as long as the file they come from. */
struct ppu_source_frame {
    const char *name;
    const char *folder; /* Set if `file` is relative to it. */
    const char *file;
    int64_t line, start_line;
    uint32_t column;
};

PPU_NAMED_ARRAY(ppu_source_frames, struct ppu_source_frame);

struct ppu_dwarf;

/* NULL when out of memory. Missing or damaged DWARF gives an index that finds nothing. */
struct ppu_dwarf *ppu_dwarf_new(Elf *elf) PPU_MUST_CHECK;
void ppu_dwarf_free(struct ppu_dwarf *dwarf);
/* Appends the frames at `address`, innermost first. False when out of memory. */
bool ppu_dwarf_find(struct ppu_dwarf *dwarf, uint64_t address, struct ppu_source_frames *frames)
    PPU_MUST_CHECK;

#endif
