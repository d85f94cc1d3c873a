/* Strings that stay where they are until all are freed together. Zeroed is empty. */
#ifndef PPU_BASE_ARENA_H
#define PPU_BASE_ARENA_H

#include "base/bytes.h"
#include "base/error.h"

struct ppu_arena {
    struct ppu_arena_block *newest;
    char *next;
    size_t room;
};

/* Copies `bytes` and a closing zero byte. NULL when out of memory. */
char *ppu_arena_copy(struct ppu_arena *arena, struct ppu_bytes bytes) PPU_MUST_CHECK;
void ppu_arena_free(struct ppu_arena *arena);

#endif
