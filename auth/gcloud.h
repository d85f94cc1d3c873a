/* The files that gcloud keeps. */
#ifndef PPU_AUTH_GCLOUD_H
#define PPU_AUTH_GCLOUD_H

#include "base/buffer.h"
#include "base/path.h"

/* The path of a file in gcloud's folder, or "" if neither HOME nor CLOUDSDK_CONFIG is set. */
struct ppu_path ppu_gcloud_path(const char *name);
/* Appends the project of the active configuration, if there is one. */
ppu_status ppu_gcloud_project(struct ppu_buffer *project, struct ppu_error *err) PPU_MUST_CHECK;

#endif
