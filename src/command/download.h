/* The `download` command saves a project's profiles into a store. */
#ifndef PPU_COMMAND_DOWNLOAD_H
#define PPU_COMMAND_DOWNLOAD_H

#include "base/observer.h"
#include "connection/connection.h"

struct ppu_download_options {
    const char *folder;
    /* Filters; NULL and 0 take all. */
    const char *service;
    const char *version;
    enum ppu_type type;
};

/* Saves what ListProfiles gives into a store. A rerun goes on where an unfinished one stopped. */
ppu_status ppu_download(const struct ppu_download_options *options,
                        const struct ppu_connection_options *connection,
                        const struct ppu_observer *observer, struct ppu_error *err) PPU_MUST_CHECK;

#endif
