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
/* The same for a C string. NULL gives JSON's null. */
json_t *ppu_json_cstring(const char *text);
/* Appends `json`, laid out by Jansson's `flags` and escaped by ppu_escape_json. All JSON is written
 * through here. A NULL `json` counts as lack of memory in `out`. */
void ppu_json_write(struct ppu_buffer *out, const json_t *json, size_t flags);

/* Writes a document piece by piece, so that a long list is never held as a tree. Set `out`, and
 * zero the rest. `out` may be emptied between calls, and remembers any lack of memory. */
struct ppu_json_stream {
    struct ppu_buffer *out;
    size_t depth;
    enum ppu_json_container {
        PPU_JSON_MEMBERS,
        PPU_JSON_ITEMS,
        PPU_JSON_LINES, /* An array that has each item on a line of its own. */
    } open[8];
    bool needs_comma;
};

/* `key` names it inside an object, and is NULL elsewhere. */
void ppu_json_begin(struct ppu_json_stream *stream, const char *key,
                    enum ppu_json_container container);
void ppu_json_end(struct ppu_json_stream *stream);
/* Adds `json` to the open array, or its members to the open object. Releases `json`. */
void ppu_json_put(struct ppu_json_stream *stream, json_t *json);
/* Adds what another stream wrote to the open array. */
void ppu_json_put_written(struct ppu_json_stream *stream, struct ppu_bytes written);
/* Adds a number to the open array without allocating, since a flame graph page has millions. */
void ppu_json_put_integer(struct ppu_json_stream *stream, int64_t number);

#endif
