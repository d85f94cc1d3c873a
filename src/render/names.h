/* Fits a function's name into a box. assets/names.js does the same for the page. */
#ifndef PPU_RENDER_NAMES_H
#define PPU_RENDER_NAMES_H

#include "base/buffer.h"

/* Appends at most `room` columns of printable text; a wide character takes two. What tells least
 * goes first: the path, template arguments, parameters, packages and classes, then the middle. */
void ppu_name_fit(struct ppu_buffer *out, struct ppu_bytes name, size_t room);
/* "http.(*conn).serve" for "net/http.(*conn).serve". */
struct ppu_bytes ppu_name_without_path(struct ppu_bytes name);
/* Appends "map::find" for "map<int>::find". False when the brackets do not pair up, as in
 * operator<. */
bool ppu_name_drop_template_arguments(struct ppu_buffer *out, struct ppu_bytes name);

static inline bool ppu_is_word_byte(char c)
{
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

#endif
