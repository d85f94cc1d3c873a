/* perf unwinds copied stacks by the tables in each binary, and finds a binary only at its recorded
 * path or in a cache, by build id. This makes a temporary cache of links to those that we found. */
#ifndef PPU_FORMAT_PERF_BUILD_ID_CACHE_H
#define PPU_FORMAT_PERF_BUILD_ID_CACHE_H

#include "format/perf/binaries.h"

/* Zeroed is none. */
struct ppu_build_id_cache {
    char *folder;          /* NULL if perf finds by itself all that we found. */
    struct ppu_names made; /* Each folder comes before what it holds. */
};

ppu_status ppu_build_id_cache_make(struct ppu_build_id_cache *cache,
                                   const struct ppu_perf_binaries *binaries,
                                   struct ppu_reader *reader) PPU_MUST_CHECK;
void ppu_build_id_cache_remove(struct ppu_build_id_cache *cache);

#endif
