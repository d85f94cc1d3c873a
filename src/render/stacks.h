/* A profile's samples as stacks of symbols, sorted so that those with the same callers are
 * neighbours. That order is a flame graph. */
#ifndef PPU_RENDER_STACKS_H
#define PPU_RENDER_STACKS_H

#include "render/symbols.h"

/* A site is a place within a function that stacks pass through: a line, or a bare address. */
struct ppu_site {
    uint32_t symbol;
    uint32_t file; /* A string id. */
    int64_t line;
    uint64_t address; /* Only for a frame without a name. */
};

enum ppu_stack_frames {
    PPU_FRAMES_ARE_SYMBOLS, /* Each bare address is a symbol. */
    PPU_FRAMES_ARE_SITES,   /* The symbols are those of the tables of top functions. */
};

struct ppu_stack {
    size_t sample;
    size_t first; /* In `frames`; the root comes first. */
    size_t depth;
    size_t shared; /* How many frames it starts with that the stack before starts with too. */
};

/* Zeroed is empty. It borrows from the profile. */
struct ppu_stacks {
    struct ppu_symbols symbols;
    PPU_ARRAY(struct ppu_site) sites; /* Each once, sorted by symbol. */
    uint32_t *site_ids;               /* The site of each entry in the symbols' `ids`. */
    PPU_ARRAY(uint32_t) frames;
    PPU_ARRAY(struct ppu_stack) rows;
};

ppu_status ppu_stacks_collect(struct ppu_stacks *stacks, const struct ppu_profile *profile,
                              enum ppu_stack_frames kind, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_stacks_free(struct ppu_stacks *stacks);

#endif
