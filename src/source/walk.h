/* Turns what the user named (files, stdin, folders, archives, URLs, a list) into inputs, one at a
 * time and always in the same order. */
#ifndef PPU_SOURCE_WALK_H
#define PPU_SOURCE_WALK_H

#include "net/source_access.h"
#include "source/input.h"

/* A source that the caller holds in memory. */
struct ppu_memory_source {
    const char *name;
    struct ppu_bytes bytes;
    const char *url; /* Where it was fetched, for remote symbols; may be NULL. */
    enum ppu_variant variant;
};

/* Everything pointed at must outlive the walk. */
struct ppu_sources {
    struct ppu_names names;
    const char *files_from;
    struct ppu_names include;
    const struct ppu_memory_source *in_memory;
    size_t in_memory_count;
    const char
        *own_outputs[2]; /* Files or folders that are skipped within a folder; may be NULL. */
};

struct ppu_walk_options {
    const struct ppu_sources *sources;
    const struct ppu_source_access *access;
    int64_t seconds;
    size_t max_size;
    bool keep_going;
};

struct ppu_walk;

/* Fetches all URLs, at once. */
ppu_status ppu_walk_new(const struct ppu_walk_options *options, struct ppu_walk **walk,
                        const struct ppu_notes *notes, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_walk_free(struct ppu_walk *walk);
static inline void ppu_walk_drop(struct ppu_walk **walk)
{
    ppu_walk_free(*walk);
}
/* How many sources were named; a folder or archive counts as one. */
size_t ppu_walk_source_count(const struct ppu_walk *walk);
/* Fills a zeroed input, which the caller frees. Its name is NULL after the last. An error is about
 * that input alone, does not name it, and the walk can go on. */
ppu_status ppu_walk_next(struct ppu_walk *walk, struct ppu_input *input, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Whether `path` is an ELF file. */
bool ppu_path_is_executable(const char *path);

#endif
