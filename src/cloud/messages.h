/* The API's messages as bytes. Packing appends to `out`. What is unpacked lives only for the
 * duration of the callback. */
#ifndef PPU_CLOUD_MESSAGES_H
#define PPU_CLOUD_MESSAGES_H

#include "cloud/api.h"

struct ppu_profile_visitor {
    ppu_status (*visit)(void *context, const struct ppu_api_profile *profile,
                        struct ppu_error *err);
    void *context;
};

/* The parent is the deployment's project. */
ppu_status ppu_create_request_pack(const struct ppu_api_profile *profile, struct ppu_buffer *out,
                                   struct ppu_error *err) PPU_MUST_CHECK;
/* PPU_USAGE unless the message is whole, and its parent names the deployment's project. */
ppu_status ppu_create_request_unpack(struct ppu_bytes bytes, struct ppu_profile_visitor visitor,
                                     struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_api_profile_pack(const struct ppu_api_profile *profile, struct ppu_buffer *out,
                                struct ppu_error *err) PPU_MUST_CHECK;
/* Appends the name in a packed profile, or nothing if there is none. */
void ppu_api_profile_name(struct ppu_bytes bytes, struct ppu_buffer *name);

/* Zeroed is the first page. */
struct ppu_page {
    struct ppu_buffer token;
    size_t size;    /* The most profiles wanted. */
    size_t skipped; /* Profiles that the server could not give. */
};

ppu_status ppu_list_request_pack(const char *project, struct ppu_page *page, struct ppu_buffer *out,
                                 struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_list_request_unpack(struct ppu_bytes bytes, struct ppu_buffer *project,
                                   struct ppu_page *page, struct ppu_error *err) PPU_MUST_CHECK;
/* Messages that follow each other merge, so a response is built from any number of these. Either
 * argument may be NULL. */
ppu_status ppu_list_response_add(const struct ppu_api_profile *profile, struct ppu_page *next,
                                 struct ppu_buffer *out, struct ppu_error *err) PPU_MUST_CHECK;
/* Visits each profile, and then moves `page` on. Its token is empty after the last page. */
ppu_status ppu_list_response_unpack(struct ppu_bytes bytes, struct ppu_profile_visitor visitor,
                                    struct ppu_page *page, struct ppu_error *err) PPU_MUST_CHECK;

#endif
