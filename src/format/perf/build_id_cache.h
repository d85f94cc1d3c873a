/* perf unwinds copied stacks by the tables in each binary, and finds a binary only at its recorded
 * path or in a cache, by build id. This makes a temporary cache of links to those that we found. */
#ifndef PPU_FORMAT_PERF_BUILD_ID_CACHE_H
#define PPU_FORMAT_PERF_BUILD_ID_CACHE_H

#include "format/perf/binaries.h"

/* `*cache` gets the folder, and stays NULL if perf finds by itself all that we found. Remove it
 * after a failure too. */
ppu_status ppu_build_id_cache_make(char **cache, const struct ppu_perf_binaries *binaries,
                                   struct ppu_reader *reader) PPU_MUST_CHECK;
void ppu_build_id_cache_remove(char **cache);

#endif
