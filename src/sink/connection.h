/* The way to the API: credentials, project and channel, or else an emulator of our own. */
#ifndef PPU_SINK_CONNECTION_H
#define PPU_SINK_CONNECTION_H

#include "cloud/client.h"

struct ppu_connection_options {
    const char *project; /* NULL looks for one. */
    struct ppu_endpoint endpoint;
    struct ppu_auth_options auth; /* Its ca_file, notes and cancel are filled in here. */
    const char *local_folder;
    const char *local_sources; /* Words for the local pages' headers; may be NULL. */
    int64_t retry_for;
    int64_t call_timeout;
    bool dry_run; /* Checks what can be checked without contacting anyone. */
    const struct ppu_cancel *cancel;
};

struct ppu_connection;

/* Settles the project, and goes on to get a token and to connect in the background. PPU_USAGE if
 * there is no project. What `options` points at, and `notes`, must outlive the connection. */
ppu_status ppu_connection_open(const struct ppu_connection_options *options,
                               const struct ppu_notes *notes, struct ppu_connection **connection,
                               struct ppu_error *err) PPU_MUST_CHECK;
const char *ppu_connection_project(struct ppu_connection *connection);
/* Waits for the background work. `client` borrows from the connection. */
ppu_status ppu_connection_wait(struct ppu_connection *connection, struct ppu_client *client,
                               struct ppu_error *err) PPU_MUST_CHECK;
void ppu_connection_close(struct ppu_connection *connection);

#endif
