/* Checks whether a well-formed profile can be true. The checks warn, and the notes decide whether a
 * warning stops an upload (repeats.h). */
#ifndef PPU_PREPARE_CHECK_H
#define PPU_PREPARE_CHECK_H

#include "profile/type.h"

/* check_numbers.c checks each input. */

/* Drops a period or a duration that cannot be. `hz`, unless 0, stands in for a missing period. */
void ppu_check_header(struct ppu_profile *profile, enum ppu_type type, double hz,
                      const struct ppu_notes *notes);
/* Warns of more time than fits into the duration. */
void ppu_check_time_fits(const struct ppu_profile *profile, enum ppu_type type,
                         const struct ppu_notes *notes);
/* Asked for some seconds, Go answers with the difference of two snapshots, which bears no mark but
 * its duration. These tell whether it is such an answer. */
bool ppu_is_difference_of_heaps(const struct ppu_profile *profile);
bool ppu_is_difference_of_threads(const struct ppu_profile *profile);

/* check_names.c checks each finished profile. */
ppu_status ppu_check_names(const struct ppu_profile *profile, size_t column,
                           const struct ppu_notes *notes, struct ppu_error *err) PPU_MUST_CHECK;

#endif
