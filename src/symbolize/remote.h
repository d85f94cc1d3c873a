/* Names from the profiled server's own symbol endpoint. */
#ifndef PPU_SYMBOLIZE_REMOTE_H
#define PPU_SYMBOLIZE_REMOTE_H

#include "base/index.h"
#include "base/note.h"
#include "net/source_access.h"

struct ppu_symbol_server {
    char *url;
    char *shown;
    bool wants_get;
    bool has_failed;
    struct ppu_map name_of_address; /* 0 for none, else one more than the place in `names`. */
    struct ppu_names names;
};

PPU_NAMED_ARRAY(ppu_symbol_servers, struct ppu_symbol_server);

void ppu_symbol_servers_free(struct ppu_symbol_servers *servers);
/* The server behind a profile's URL, valid until the next call. */
ppu_status ppu_symbol_server_for(struct ppu_symbol_servers *servers, const char *source_url,
                                 struct ppu_symbol_server **server, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Asks for the addresses that were not asked for before. A failure is one warning. */
ppu_status ppu_symbol_server_ask(struct ppu_symbol_server *server,
                                 const struct ppu_source_access *access, const uint64_t *addresses,
                                 size_t count, const struct ppu_notes *notes, struct ppu_error *err)
    PPU_MUST_CHECK;
/* NULL if the server gave none. */
const char *ppu_symbol_server_name(const struct ppu_symbol_server *server, uint64_t address);

#endif
