/* Fetches objects ahead of their turn, and hands them out in order. */
#ifndef PPU_SOURCE_DOWNLOADS_H
#define PPU_SOURCE_DOWNLOADS_H

#include "gcs/storage.h"
#include "source/kind.h"

enum { PPU_MOST_DOWNLOADS = 64 };

struct ppu_download {
    char *source; /* This is gs://BUCKET/NAME, and get.object points into it. */
    struct ppu_get get;
    uint64_t key;     /* It is 0 without a journal. */
    bool has_arrived; /* The journal has all that is in it, so it is not fetched. */
    bool is_record;   /* It is a store's record, and has the key of its profile. */
};

/* Set the first two fields, and zero the rest. */
struct ppu_downloads {
    struct ppu_storage *storage;
    const struct ppu_source_context *context;
    struct ppu_download ring[PPU_MOST_DOWNLOADS];
    size_t added;
    size_t taken;
};

/* Ends the storage's work if any of it is ours. */
void ppu_downloads_free(struct ppu_downloads *downloads);
bool ppu_downloads_have_room(const struct ppu_downloads *downloads);
/* Adds an object that the user named, or else one that was listed. `profile` is NULL unless the
 * object is its record. */
ppu_status ppu_downloads_add_named(struct ppu_downloads *downloads, const char *source,
                                   struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_downloads_add_listed(struct ppu_downloads *downloads, const char *source,
                                    const struct ppu_object *object,
                                    const struct ppu_object *profile, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Waits for the oldest download. Sets `*is_absent` for a named object that is not there. */
ppu_status ppu_downloads_take(struct ppu_downloads *downloads, struct ppu_visit *visit,
                              bool *is_absent, struct ppu_error *err) PPU_MUST_CHECK;

#endif
