/* Reads from Cloud Storage: many requests at once on one thread, each retried and resumed. */
#ifndef PPU_GCS_STORAGE_H
#define PPU_GCS_STORAGE_H

#include "auth/auth.h"
#include "gcs/get.h"

struct ppu_storage_options {
    const char *url; /* NULL for STORAGE_EMULATOR_HOST, else PPU_STORAGE_URL. */
    struct ppu_auth_options auth;
};

/* Only once it has ended, or its storage is freed. */
void ppu_get_free(struct ppu_get *get);

struct ppu_storage;

/* Without any credential it goes on anonymously, since a bucket may be public. What `options`
 * points at must outlive the storage. */
ppu_status ppu_storage_new(const struct ppu_storage_options *options, struct ppu_storage **storage,
                           struct ppu_error *err) PPU_MUST_CHECK;
void ppu_storage_free(struct ppu_storage *storage);
static inline void ppu_storage_drop(struct ppu_storage **storage)
{
    ppu_storage_free(*storage);
}
/* Ends every get, and all later ones, with this error. */
void ppu_storage_abandon(struct ppu_storage *storage, const struct ppu_error *why);
ppu_status ppu_storage_start(struct ppu_storage *storage, struct ppu_get *get,
                             struct ppu_error *err) PPU_MUST_CHECK;
/* Moves all on until `get` has ended, and gives its error. After a failure of the storage itself,
 * all have ended. */
ppu_status ppu_storage_wait(struct ppu_storage *storage, struct ppu_get *get, struct ppu_error *err)
    PPU_MUST_CHECK;

#endif
