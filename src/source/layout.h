/* A -layout is a glob whose captures tell whose a profile is, its type, and when it was taken. */
#ifndef PPU_SOURCE_LAYOUT_H
#define PPU_SOURCE_LAYOUT_H

#include "profile/deployment.h"
#include "profile/profile.h"

/* Stands in a path for the ':' between an archive and its member, which no capture crosses. */
#define PPU_MEMBER_MARK '\0'

/* Only one thread at a time may use a layout. */
struct ppu_layout;

struct ppu_layout_traits {
    bool has_deployment; /* It captures a service or a label. */
    bool has_version;
    bool has_time;
    bool has_open_end; /* It ends in **, so what an archive's path says holds for its members. */
};

/* The captures are valid until the next match. What the layout does not capture is zero. */
struct ppu_captures {
    const char *service;
    const char *instance;
    struct ppu_pairs labels;
    enum ppu_type type;
    enum ppu_variant variant;
    int64_t time_nanos;
};

/* Fails with PPU_USAGE for a pattern that cannot be right. `pattern` must outlive the layout. */
ppu_status ppu_layout_new(const char *pattern, struct ppu_layout **layout, struct ppu_error *err)
    PPU_MUST_CHECK;
void ppu_layout_free(struct ppu_layout *layout);
static inline void ppu_layout_drop(struct ppu_layout **layout)
{
    ppu_layout_free(*layout);
}
struct ppu_layout_traits ppu_layout_traits(const struct ppu_layout *layout);

/* Matches the path or a tail of it: first from `root` on, then the longer ones. Fails with
 * PPU_BAD_PROFILE if none matches, or one does in two ways. */
ppu_status ppu_layout_match(struct ppu_layout *layout, struct ppu_bytes path, size_t root,
                            struct ppu_captures *captures, struct ppu_error *err) PPU_MUST_CHECK;

#endif
