/* A profile's frames as they are shown: one symbol for each name, with inlined calls spelled out.
 */
#ifndef PPU_RENDER_SYMBOLS_H
#define PPU_RENDER_SYMBOLS_H

#include "profile/profile.h"

enum ppu_bare_addresses {
    PPU_ADDRESSES_BY_FILE, /* "[libc.so.6]", as in pprof's tables. */
    PPU_ADDRESSES_APART,   /* "0x7f12 [libc.so.6]" */
};

struct ppu_symbol {
    struct ppu_bytes name; /* Has a zero byte after it. */
    struct ppu_bytes file; /* Borrowed from the profile. */
    int64_t line;          /* Where it starts, else the first line that was seen. */
    uint32_t unsorted_id;  /* It had this position before the table was sorted. */
};

/* Zeroed is empty. */
struct ppu_symbols {
    PPU_KEYED_ARRAY(struct ppu_symbol) table; /* Sorted by name. */
    PPU_ARRAY(uint32_t) stack;                /* Filled by ppu_symbols_spell_out. */

    PPU_ARRAY(uint32_t) ids; /* Each location's symbols, innermost first. */
    size_t *first_id;        /* By location, and one more: where its `ids` start. */
    struct ppu_arena arena;  /* It holds the names. */
};

ppu_status ppu_symbols_collect(struct ppu_symbols *symbols, const struct ppu_profile *profile,
                               enum ppu_bare_addresses bare, struct ppu_error *err) PPU_MUST_CHECK;
/* Sets `stack` to the sample's symbols, leaf first. */
ppu_status ppu_symbols_spell_out(struct ppu_symbols *symbols, const struct ppu_profile *profile,
                                 size_t sample, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_symbols_free(struct ppu_symbols *symbols);

static inline uint32_t ppu_function_shown_name(const struct ppu_function *function)
{
    return function->name ? function->name : function->system_name;
}

#endif
