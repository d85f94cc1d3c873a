/* A store that lies inside a source usually holds the results of the profiles around it, so reading
 * both would count them twice. It is read only if the source has no profile outside its stores.
 * That is known only at the source's end, so until then the store's profiles are spooled. */
#ifndef PPU_SOURCE_INNER_STORES_H
#define PPU_SOURCE_INNER_STORES_H

#include "source/kind.h"

struct ppu_inner_stores {
    struct ppu_spooled_files spooled;
    struct ppu_path last_store; /* A store's files come in a row, so it is judged once. */
    bool last_is_named;
    size_t passed_over;
    struct ppu_path first_passed_over;
};

/* Tells whether `file`, of which the start is read, is in a store that the user did not name. Sets
 * `paths->has_loose_profile` if it looks like a profile outside any store. */
bool ppu_inner_stores_claim(struct ppu_inner_stores *inner, struct ppu_path_context *paths,
                            const struct ppu_source_file *file);
/* Frees a claimed file, and counts it for the note. */
void ppu_inner_stores_pass_over(struct ppu_inner_stores *inner, struct ppu_source_file *file);
/* Call this once the source has ended. It gives the next spooled file, or passes over it and leaves
 * `file` zeroed. */
ppu_status ppu_inner_stores_release(struct ppu_inner_stores *inner,
                                    const struct ppu_source_context *context,
                                    struct ppu_source_file *file, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Gives one note for all that was passed over. */
void ppu_inner_stores_tell(struct ppu_inner_stores *inner, const struct ppu_notes *notes);

#endif
