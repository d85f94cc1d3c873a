/* What the user names: files, folders, archives, URLs and lists of them. A walk turns these into
 * inputs, one at a time and always in the same order. */
#ifndef PPU_SOURCE_SOURCE_H
#define PPU_SOURCE_SOURCE_H

#include "base/buffer.h"
#include "base/observer.h"
#include "net/source_access.h"
#include "profile/profile.h"

enum { PPU_MOST_OWN_OUTPUTS = 6 };

/* What the place of an input tells about it. Zero is unknown. */
struct ppu_origin {
    int64_t file_time_nanos;
    const char *url; /* Where it was fetched, for remote symbols. */
    enum ppu_type type;
    enum ppu_variant variant;
    bool is_difference; /* Of two snapshots, if it is of a type that has them. */
};

/* A source that the caller holds. */
struct ppu_memory_source {
    const char *name;
    struct ppu_bytes bytes;
    struct ppu_origin origin;
};

/* A file or folder that this command writes, and that a second run must not count. */
struct ppu_own_output {
    const char *path;
    /* For a folder that may hold the user's files too: whether a name in it is one of ours. */
    bool (*has_name)(const char *name);
};

/* Everything pointed at must outlive the walk. */
struct ppu_sources {
    struct ppu_names names;
    const char *files_from;
    struct ppu_names include;
    const struct ppu_memory_source *in_memory; /* May be NULL. */
    struct ppu_own_output own_outputs[PPU_MOST_OWN_OUTPUTS];
    bool keep_going; /* A bad one is left out. */
};

/* How sources are reached. */
struct ppu_fetch_options {
    struct ppu_source_access access;
    int64_t seconds; /* -seconds; 0 leaves a URL alone. */
    size_t max_size;
};

/* One file's worth of bytes, from wherever it came. */
struct ppu_input {
    char *name; /* Fit to show: a path, ARCHIVE:MEMBER, or a URL without its secrets. */
    struct ppu_buffer data;
    /* For a format that is read piece by piece, `data` may be only the start of a regular file. */
    bool has_rest;
    int rest_fd;
    struct ppu_origin origin;
    bool is_named;        /* By the user, and not found in a folder or archive. */
    bool is_executable;   /* Then `data` is empty, unless it has no path of its own. */
    bool is_no_candidate; /* It is passed over whatever its name, as a link or our own output is. */
};

void ppu_input_free(struct ppu_input *input);
/* A source as it may be shown. The caller frees it; NULL when out of memory. */
char *ppu_source_display_name(const char *source) PPU_MUST_CHECK;

struct ppu_walk;

/* Starts all captures, at once, and waits for them. */
ppu_status ppu_walk_new(const struct ppu_sources *sources, const struct ppu_fetch_options *options,
                        const struct ppu_observer *observer, struct ppu_walk **walk,
                        struct ppu_error *err) PPU_MUST_CHECK;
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

#endif
