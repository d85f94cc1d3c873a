#ifndef PPU_PIPELINE_DOWNLOAD_H
#define PPU_PIPELINE_DOWNLOAD_H

#include "pipeline/options.h"

struct ppu_download_options {
    struct ppu_connection_options connection;
    const char *folder;
    /* Filters; NULL and 0 take all. */
    const char *service;
    const char *version;
    enum ppu_type type;
};

/* Saves what ListProfiles gives into a store. A rerun goes on where an unfinished one stopped. */
ppu_status ppu_download(const struct ppu_download_options *options,
                        const struct ppu_observer *observer, struct ppu_error *err) PPU_MUST_CHECK;

#endif
