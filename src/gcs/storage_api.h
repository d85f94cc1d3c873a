/* The JSON API of Cloud Storage: its names, addresses, replies and refusals. */
#ifndef PPU_GCS_STORAGE_API_H
#define PPU_GCS_STORAGE_API_H

#include "base/json.h"
#include "gcs/get.h"

bool ppu_is_storage_source(const char *source);
/* Splits gs://BUCKET/NAME. The name may be empty. */
ppu_status ppu_object_parse(const char *source, struct ppu_object *object, struct ppu_error *err)
    PPU_MUST_CHECK;

/* Appends the address of the API, and tells whether it is an emulator, which gets no token. */
ppu_status ppu_storage_endpoint(const char *given, struct ppu_buffer *url, bool *is_emulated,
                                struct ppu_error *err) PPU_MUST_CHECK;
/* Appends what follows that address. `payer` may be NULL. */
void ppu_get_add_path(const struct ppu_get *get, const char *payer, struct ppu_buffer *url);

/* The reply to a list or a description, which the caller releases. */
ppu_status ppu_get_json(const struct ppu_get *get, json_t **json, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Fills in all but the bucket. False if `json` describes no object. */
bool ppu_object_read(const json_t *json, struct ppu_object *object);
/* Adds what the headers of its bytes tell. */
void ppu_object_read_headers(const struct ppu_http_reply *reply, struct ppu_object *object);

/* Says what a reply other than 2xx means. `identity` is NULL without a credential. */
ppu_status ppu_storage_explain(const struct ppu_get *get, const struct ppu_http_reply *reply,
                               const char *identity, struct ppu_error *err);

/* Extends a checksum, which starts at 0. */
uint32_t ppu_crc32c(uint32_t crc, struct ppu_bytes bytes);

#endif
