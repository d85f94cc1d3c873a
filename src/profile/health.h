/* Finds what could make a valid profile unwelcome or misleading in the console. */
#ifndef PPU_PROFILE_HEALTH_H
#define PPU_PROFILE_HEALTH_H

#include "base/note.h"
#include "profile/profile.h"

struct ppu_health {
    size_t samples;          /* So many samples are not all zero. */
    size_t negative_samples; /* So many have a value below zero. */
};

struct ppu_health ppu_profile_health(const struct ppu_profile *profile);
bool ppu_profile_is_empty(const struct ppu_profile *profile);

/* Holds the shares of the weight that lack names. An address or a file in brackets is no name. */
struct ppu_naming {
    double unnamed_frames;
    double unnamed_leaves;
    const char *worst_file; /* This file holds most of them. It is "" if unknown. */
};

ppu_status ppu_profile_naming(const struct ppu_profile *profile, size_t column,
                              struct ppu_naming *naming, struct ppu_error *err) PPU_MUST_CHECK;
/* Tells whether a binary could give the profile names. */
bool ppu_profile_wants_symbols(const struct ppu_profile *profile);
/* Rewrites each byte that is not UTF-8 as \xNN, which a protobuf string needs. Strings that
 * differed still do. */
ppu_status ppu_profile_escape_strings(struct ppu_profile *profile, const struct ppu_notes *notes,
                                      struct ppu_error *err) PPU_MUST_CHECK;

#endif
