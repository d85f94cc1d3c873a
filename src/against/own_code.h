/* Checks whose code a profile shows, since the new code compared with itself would always pass. */
#ifndef PPU_AGAINST_OWN_CODE_H
#define PPU_AGAINST_OWN_CODE_H

#include "against/sides.h"
#include "base/note.h"
#include "profile/profile.h"

/* Checks a profile of the base. Fails if that ran code from the user's tree or an installed copy of
 * it. Says so if it ran the same binary as the new side has, or no code of its own tree. */
ppu_status ppu_check_own_code(const struct ppu_sides *sides, const struct ppu_profile *profile,
                              const struct ppu_notes *notes, struct ppu_error *err) PPU_MUST_CHECK;

#endif
