#include "base/arena.h"

#include "base/alloc.h"

enum { FIRST_BLOCK_SIZE = 1024, LARGEST_BLOCK_SIZE = 256 * 1024 };

struct ppu_arena_block {
    struct ppu_arena_block *older;
    size_t size;
    char data[];
};

static bool add_block(struct ppu_arena *arena, size_t needed)
{
    size_t size = arena->newest ? arena->newest->size * 4 : FIRST_BLOCK_SIZE;
    size = PPU_MAX(PPU_MIN(size, (size_t)LARGEST_BLOCK_SIZE), needed);
    struct ppu_arena_block *block = ppu_malloc(sizeof *block + size);
    if (!block) {
        return false;
    }
    block->older = arena->newest;
    block->size = size;
    *arena = (struct ppu_arena){.newest = block, .next = block->data, .room = size};
    return true;
}

char *ppu_arena_copy(struct ppu_arena *arena, struct ppu_bytes bytes)
{
    if (bytes.size >= arena->room && !add_block(arena, bytes.size + 1)) {
        return NULL;
    }
    char *copy = arena->next;
    if (bytes.size) {
        memcpy(copy, bytes.data, bytes.size);
    }
    copy[bytes.size] = '\0';
    arena->next += bytes.size + 1;
    arena->room -= bytes.size + 1;
    return copy;
}

void ppu_arena_free(struct ppu_arena *arena)
{
    while (arena->newest) {
        struct ppu_arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    *arena = (struct ppu_arena){0};
}
