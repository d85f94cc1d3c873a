/* Reads from the path of an input its deployment, type and time, and which shard has it. */
#ifndef PPU_SOURCE_PATH_CONTEXT_H
#define PPU_SOURCE_PATH_CONTEXT_H

#include "format/format.h"
#include "source/layout.h"
#include "source/source.h"
#include "store/stem.h"

/* Holds what it takes to interpret a path. The walk keeps its position here up to date. */
struct ppu_path_context {
    const struct ppu_sources *sources;
    struct ppu_walk_owner owner;
    struct ppu_layout *layout; /* It is NULL without -layout. */
    size_t root;    /* From this offset on, a name is below the source that the user named. */
    bool is_inside; /* The walk is inside such a source. */
    size_t archive_ends[PPU_MAX_NESTING]; /* The name of each open archive ends here. */
    size_t archive_count;
    size_t foreign_count; /* So many files were left to other shards. */
    /* The source that is open holds a profile outside any store, for this shard or another. */
    bool has_loose_profile;
};

/* Fills in the origin by -layout. If the path does not match, sets file->origin_error instead. */
ppu_status ppu_apply_layout(const struct ppu_path_context *paths, struct ppu_source_file *file,
                            struct ppu_error *err) PPU_MUST_CHECK;
/* Keeps the error with the file. It counts only if the file turns out to be a profile. */
ppu_status ppu_defer_origin_error(struct ppu_source_file *file, struct ppu_error *why)
    PPU_MUST_CHECK;
/* Sets origin->deployment to the owner's with this service and these labels, or with
 * -keep_deployment to just these. Fails with PPU_BAD_PROFILE for what the API would refuse. */
ppu_status ppu_origin_set_deployment(const struct ppu_path_context *paths, const char *service,
                                     const struct ppu_pairs *labels, struct ppu_origin *origin,
                                     struct ppu_error *err) PPU_MUST_CHECK;

bool ppu_is_named_like_an_archive(const char *name);

/* Tells whether the path is that of a profile, a record or a page in a store. */
static inline bool ppu_is_in_store(const char *name)
{
    return ppu_stem_parse(name, &(struct ppu_stem){0});
}

enum ppu_share { PPU_SHARE_COMMON, PPU_SHARE_OURS, PPU_SHARE_THEIRS };
/* Tells by the name alone which shard has a file. What might hold several deployments, or none, is
 * common to all shards. */
ppu_status ppu_share_of(struct ppu_path_context *paths, const char *name, enum ppu_share *share,
                        struct ppu_error *err) PPU_MUST_CHECK;

#endif
