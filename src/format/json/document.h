/* A JSON profile's values. The text is parsed as a stream, and only the members that the reader
 * names are kept, packed into fewer bytes than they took as text. */
#ifndef PPU_FORMAT_JSON_DOCUMENT_H
#define PPU_FORMAT_JSON_DOCUMENT_H

#include "format/json/value.h"
#include "format/reader.h"

/* A reader lists each key once, as KEY(NUMBER, "text"). These make its enum and its `keys` of that.
 */
#define PPU_JSON_KEY_NUMBER(number, text) number,
#define PPU_JSON_KEY_TEXT(number, text) text,

struct ppu_json_schema {
    const char *const *keys;    /* A member is then found by its position here. */
    size_t key_count;           /* Below 128. */
    bool may_lack_last_bracket; /* A top-level array may be left unclosed. */
    /* NULL, or the key of a top-level member whose own keys are data. That object is kept as an
     * array of its keys and values in turn. */
    const char *table_key;
};

/* Parses the next value of the input into `storage`, where `*root` then points. */
ppu_status ppu_json_read(struct ppu_reader *reader, const struct ppu_json_schema *schema,
                         struct ppu_buffer *storage, const struct ppu_json **root) PPU_MUST_CHECK;

/* Whether the text opens a JSON object. */
bool ppu_json_starts(struct ppu_bytes input);
/* Whether the text has `quoted_key` before a colon. */
bool ppu_json_has_key(struct ppu_bytes input, const char *quoted_key);

#endif
