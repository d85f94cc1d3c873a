/* Reads the stores among the sources, as the emulator and `download` write them. */
#ifndef PPU_SOURCE_STORED_H
#define PPU_SOURCE_STORED_H

#include "source/kind.h"
#include "store/stem.h"

/* Holds the records that were met, and the profiles of an archive that came before theirs. */
struct ppu_stores {
    PPU_KEYED_ARRAY(struct ppu_origin) records; /* A hash of the path finds each. */
    struct ppu_spooled_files spooled;
    bool has_told;
};

void ppu_stores_free(struct ppu_stores *stores);
/* Tells whether the walk has no use for this file of a store, so that it need not be fetched. */
bool ppu_stores_pass_over(const struct ppu_sources *sources, const char *name);
/* Fills in the origin of a whole file. Takes it over if it is a record, or must be spooled.
 * `has_path` tells that its name can be opened. */
ppu_status ppu_stores_describe(struct ppu_stores *stores, const struct ppu_path_context *paths,
                               struct ppu_source_file *file, bool has_path, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Mentions -keep_deployment, at the first profile of a store that is read without it. */
void ppu_stores_tell_of_flag(struct ppu_stores *stores, const struct ppu_path_context *paths,
                             const char *name, const struct ppu_notes *notes);
/* Gives the next spooled profile, once its archive has ended. */
ppu_status ppu_stores_resume(struct ppu_stores *stores, const struct ppu_source_context *context,
                             struct ppu_source_file *file, struct ppu_error *err) PPU_MUST_CHECK;

#endif
