/* Merges profiles one at a time: matches their columns and units, and joins their headers. */
#ifndef PPU_PROFILE_MERGE_H
#define PPU_PROFILE_MERGE_H

#include "base/note.h"
#include "profile/profile.h"

struct ppu_merge {
    struct ppu_profile *result;
    size_t input_count;
    char *first_name;
    bool noted_binaries;
    bool noted_periods;
    struct ppu_map known_comments;
};

/* `input` is changed on the way (columns, units), and is good only for freeing afterwards. `name`
 * is for messages. Columns that cannot be matched give PPU_BAD_PROFILE and leave the result as it
 * was; after any other failure the result has a fault, or there was no memory. */
ppu_status ppu_merge_add(struct ppu_merge *merge, struct ppu_profile *input, const char *name,
                         const struct ppu_notes *notes, struct ppu_error *err) PPU_MUST_CHECK;
/* Fails as ppu_merge_add would for its columns, and changes nothing. */
ppu_status ppu_merge_check_columns(const struct ppu_merge *merge, const struct ppu_profile *input,
                                   const char *name, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_merge_free(struct ppu_merge *merge);

#endif
