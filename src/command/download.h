/* The `download` command saves a project's profiles into a store. */
#ifndef PPU_COMMAND_DOWNLOAD_H
#define PPU_COMMAND_DOWNLOAD_H

#include "base/observer.h"
#include "connection/connection.h"

struct ppu_download_options {
    const char *folder;
    /* These select the profiles to save. NULL or 0 selects all. */
    const char *service;
    const char *version;
    enum ppu_type type;
};

/* Saves what ListProfiles gives into a store. A rerun goes on where an unfinished one stopped. */
ppu_status ppu_download(const struct ppu_download_options *options,
                        const struct ppu_connection_options *connection,
                        const struct ppu_observer *observer, struct ppu_error *err) PPU_MUST_CHECK;

#endif
