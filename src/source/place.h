/* What the path of an input says: its deployment, type and time, and which shard has it. */
#ifndef PPU_SOURCE_PLACE_H
#define PPU_SOURCE_PLACE_H

#include "format/format.h"
#include "source/layout.h"
#include "source/source.h"

/* The walk keeps `root` and the archives up to date. */
struct ppu_placer {
    const struct ppu_sources *sources;
    const struct ppu_walk_owner *owner;
    struct ppu_layout *layout; /* NULL without one. */
    size_t root;               /* Where a name goes on below the source that the user named. */
    bool is_inside;            /* Of such a source. */
    size_t archive_ends[PPU_MAX_NESTING]; /* Where the name of each open archive ends. */
    size_t archive_count;
    size_t foreign_count; /* Left to other shards. */
    /* The source that is open holds a profile outside any store, for this shard or another. */
    bool has_loose_profile;
};

/* Fills in the origin by -layout, or else file->misplaced. */
ppu_status ppu_place(const struct ppu_placer *placer, struct ppu_source_file *file,
                     struct ppu_error *err) PPU_MUST_CHECK;
/* Notes that `file` cannot be uploaded, should it be a profile. */
ppu_status ppu_misplace(struct ppu_source_file *file, struct ppu_error *why) PPU_MUST_CHECK;
/* Sets origin->deployment to the owner's with this service and these labels, or with
 * -keep_deployment to just these. PPU_BAD_PROFILE for what the API would refuse. */
ppu_status ppu_place_in(const struct ppu_placer *placer, const char *service,
                        const struct ppu_pairs *labels, struct ppu_origin *origin,
                        struct ppu_error *err) PPU_MUST_CHECK;

bool ppu_is_named_like_an_archive(const char *name);

enum ppu_share { PPU_SHARE_COMMON, PPU_SHARE_OURS, PPU_SHARE_THEIRS };
/* By the name alone. What might hold several deployments, or none, is common to all shards. */
ppu_status ppu_share_of(struct ppu_placer *placer, const char *name, enum ppu_share *share,
                        struct ppu_error *err) PPU_MUST_CHECK;

#endif
