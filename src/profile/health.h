/* What could make a valid profile unwelcome or misleading in the console. */
#ifndef PPU_PROFILE_HEALTH_H
#define PPU_PROFILE_HEALTH_H

#include "base/note.h"
#include "profile/profile.h"

struct ppu_health {
    size_t samples;          /* That are not all zero. */
    size_t negative_samples; /* With a value below zero. */
    double bare_share;       /* Of the frames, by weight, that are only an address. */
    const char *bare_binary; /* The file that holds most of those; "" if unknown. */
};

ppu_status ppu_profile_health(const struct ppu_profile *profile, size_t column,
                              struct ppu_health *health, struct ppu_error *err) PPU_MUST_CHECK;
bool ppu_profile_has_bare_addresses(const struct ppu_profile *profile);
/* Rewrites each byte that is not UTF-8 as \xNN, which a protobuf string needs. Strings that
 * differed still do. */
ppu_status ppu_profile_escape_strings(struct ppu_profile *profile, const struct ppu_notes *notes,
                                      struct ppu_error *err) PPU_MUST_CHECK;

#endif
