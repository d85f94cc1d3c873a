/* The files that gcloud keeps. */
#ifndef PPU_AUTH_GCLOUD_H
#define PPU_AUTH_GCLOUD_H

#include "base/buffer.h"

/* Appends the path of a file in gcloud's folder; nothing if neither HOME nor CLOUDSDK_CONFIG is
 * set. */
ppu_status ppu_gcloud_path(const char *name, struct ppu_buffer *path, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Appends the project of the active configuration, if there is one. */
ppu_status ppu_gcloud_project(struct ppu_buffer *project, struct ppu_error *err) PPU_MUST_CHECK;

#endif
