/* The way to the API: credentials, project and channel, or else an emulator of our own. */
#ifndef PPU_CONNECTION_CONNECTION_H
#define PPU_CONNECTION_CONNECTION_H

#include "cloud/client.h"

struct ppu_connection_options {
    const char *project; /* NULL looks for one. */
    struct ppu_endpoint endpoint;
    struct ppu_auth_options auth; /* Its ca_file, notes and cancel are filled in here. */
    const char *local_folder;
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
bool ppu_connection_is_emulated(const struct ppu_connection *connection);
bool ppu_connection_is_local(const struct ppu_connection *connection);
const char *ppu_connection_folder_or_address(const struct ppu_connection *connection);
/* For the local pages, instead of the inputs' names. They must outlive the connection. */
void ppu_connection_name_sources(struct ppu_connection *connection, const char *sources);
/* The console's link or, under -local, that of the page of profile->name, else of the index. */
void ppu_connection_link(struct ppu_connection *connection, const struct ppu_api_profile *profile,
                         struct ppu_buffer *link);
/* Waits for the background work. `client` borrows from the connection. */
ppu_status ppu_connection_wait(struct ppu_connection *connection, struct ppu_client *client,
                               struct ppu_error *err) PPU_MUST_CHECK;
void ppu_connection_close(struct ppu_connection *connection);

#endif
