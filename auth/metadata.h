/* The service account that is attached to a VM, a pod or a build on Google Cloud. */
#ifndef PPU_AUTH_METADATA_H
#define PPU_AUTH_METADATA_H

#include "auth/credential.h"

/* PPU_AUTH, with a few words on why, when there is no metadata server. */
ppu_status ppu_metadata_find(struct ppu_credential **credential, const struct ppu_cancel *cancel,
                             struct ppu_error *err) PPU_MUST_CHECK;
/* Appends the value at `path`, which is relative to computeMetadata/v1/. */
ppu_status ppu_metadata_get(const struct ppu_credential *credential,
                            const struct ppu_auth_setup *setup, const char *path,
                            struct ppu_buffer *value, struct ppu_error *err) PPU_MUST_CHECK;

#endif
