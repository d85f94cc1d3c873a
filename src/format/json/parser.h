/* RapidJSON's streaming parser, for C. It allocates nothing and leaves the text as it is. */
#ifndef PPU_FORMAT_JSON_PARSER_H
#define PPU_FORMAT_JSON_PARSER_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A handler that returns false stops the parser. The parser recurses, so those that open an array
 * or an object must bound the depth. Numbers, keys and strings come as they stand in the text. */
struct ppu_json_handlers {
    bool (*literal)(void *context); /* null, true or false. */
    bool (*number)(void *context, const char *text, size_t size);
    bool (*string)(void *context, const char *text, size_t size, bool has_escapes);
    bool (*key)(void *context, const char *text, size_t size, bool has_escapes);
    bool (*open_array)(void *context);
    bool (*open_object)(void *context);
    bool (*close)(void *context);
};

enum ppu_json_ending {
    PPU_JSON_COMPLETE,
    PPU_JSON_STOPPED,
    PPU_JSON_TRUNCATED,
    PPU_JSON_HUGE_NUMBER,
    PPU_JSON_INVALID,
};

struct ppu_json_parsed {
    enum ppu_json_ending ending;
    size_t size;       /* How far the parser came. */
    const char *fault; /* What is invalid. */
};

/* Parses the first value of the text. Strings need not be UTF-8. */
struct ppu_json_parsed ppu_json_scan(const char *text, size_t size,
                                     const struct ppu_json_handlers *handlers, void *context);

/* Decodes a key or string that a handler was given, into at most `size` bytes, and returns their
 * number. The escape of half a surrogate pair stays as it is, and is counted. */
size_t ppu_json_unescape(const char *text, size_t size, char *out, size_t *lone_surrogates);

#ifdef __cplusplus
}
#endif

#endif
