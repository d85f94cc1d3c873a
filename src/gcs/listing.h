/* The objects under a prefix, a page at a time. */
#ifndef PPU_GCS_LISTING_H
#define PPU_GCS_LISTING_H

#include "base/index.h"
#include "gcs/storage.h"
#include "gcs/storage_api.h"

/* Set `prefix`, and zero the rest. */
struct ppu_listing {
    struct ppu_object prefix;
    json_t *page;
    size_t next;
    struct ppu_map tokens; /* The hashes of the page tokens so far. */
};

/* The object after the `ahead` next ones; its name is NULL after the last. Only the very next one
 * is looked for on further pages. It is valid until then. */
ppu_status ppu_listing_peek(struct ppu_listing *listing, struct ppu_storage *storage, size_t ahead,
                            struct ppu_object *object, struct ppu_error *err) PPU_MUST_CHECK;
static inline void ppu_listing_free(struct ppu_listing *listing)
{
    ppu_json_drop(&listing->page);
    ppu_map_free(&listing->tokens);
}

#endif
