/* The memory map that ends a legacy profile, read as pprof reads it. */
#ifndef PPU_FORMAT_MEMORY_MAP_H
#define PPU_FORMAT_MEMORY_MAP_H

#include "format/reader.h"

bool ppu_memory_map_starts(struct ppu_bytes line);
/* Reads mappings up to the end of the input, or up to the start of an appended profile, and gives
 * the locations their mapping. Unknown lines are skipped. */
ppu_status ppu_memory_map_read(struct ppu_reader *reader) PPU_MUST_CHECK;
/* Moves the first mapping that is no library to the main binary's place. */
void ppu_memory_map_put_main_first(struct ppu_profile *profile);

#endif
