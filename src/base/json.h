/* What every user of Jansson shares. */
#ifndef PPU_BASE_JSON_H
#define PPU_BASE_JSON_H

#include "base/buffer.h"

#include <jansson.h>

#define PPU_AUTO_JSON PPU_AUTO(ppu_json_drop) json_t

/* Releases a reference, and wipes the strings that go with it, since some are secrets. */
void ppu_json_drop(json_t **json);
/* A new string, with each byte that is not UTF-8 as \xNN. NULL when out of memory. */
json_t *ppu_json_string(struct ppu_bytes text);
/* Appends `json`, laid out by Jansson's `flags`. A NULL `json` counts as lack of memory in `out`.
 */
void ppu_json_write(struct ppu_buffer *out, const json_t *json, size_t flags);

#endif
