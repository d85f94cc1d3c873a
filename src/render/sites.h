/* The places within functions that stacks pass through: source lines, or bare addresses. */
#ifndef PPU_RENDER_SITES_H
#define PPU_RENDER_SITES_H

#include "render/symbols.h"

struct ppu_site {
    uint32_t symbol;
    uint32_t file; /* A string id. */
    int64_t line;
    uint64_t address; /* Only for a frame without a name. */
};

/* Zeroed is empty. */
struct ppu_sites {
    PPU_ARRAY(struct ppu_site) table; /* Each once, sorted by symbol. */
    uint32_t *ids;                    /* The site of each entry in the symbols' `ids`. */
};

ppu_status ppu_sites_collect(struct ppu_sites *sites, const struct ppu_symbols *symbols,
                             const struct ppu_profile *profile, struct ppu_error *err)
    PPU_MUST_CHECK;
void ppu_sites_free(struct ppu_sites *sites);

#endif
