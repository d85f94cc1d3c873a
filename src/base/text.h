/* Encodings, and the escaping that keeps users' text harmless where it is shown. */
#ifndef PPU_BASE_TEXT_H
#define PPU_BASE_TEXT_H

#include "base/buffer.h"

/* The size of the valid UTF-8 character at the start of `text`, or 0. */
size_t ppu_utf8_char_size(struct ppu_bytes text);
bool ppu_utf8_valid(struct ppu_bytes text);
/* A surrogate, or a number past the last code point, becomes U+FFFD. */
void ppu_utf8_append(struct ppu_buffer *out, uint32_t code_point);

/* Drops a byte order mark, and turns text that it marks as UTF-16 into UTF-8. `*text` then points
 * into the input or into `storage`. Line ends are left alone. False if the UTF-16 is damaged:
 * `*text` is then the part before the damage. Check `storage` for lack of memory. */
bool ppu_text_decode(struct ppu_bytes *text, struct ppu_buffer *storage);

/* Writes each byte that is not valid UTF-8 as \xNN. */
void ppu_escape_invalid_utf8(struct ppu_buffer *out, struct ppu_bytes text);
/* Does the same to control characters, direction overrides and the commands of CI runners too, so
 * the result is one harmless line. */
void ppu_escape_terminal(struct ppu_buffer *out, struct ppu_bytes text);
/* Copies written JSON with the same characters, and "<", as \uNNNN. It then means the same, and is
 * harmless on a terminal, in a CI log and inside an HTML script element. */
void ppu_escape_json(struct ppu_buffer *out, struct ppu_bytes json);
/* Writes each byte outside A-Z, a-z, 0-9 and `also_plain` as %XX. */
void ppu_escape_url(struct ppu_buffer *out, struct ppu_bytes text, const char *also_plain);
/* The reverse. A % without two hexadecimal digits stays. */
void ppu_unescape_url(struct ppu_buffer *out, struct ppu_bytes text);
/* Lower-case hexadecimal; `out` needs 2 * size + 1 bytes. */
void ppu_hex(char *out, const void *data, size_t size);

/* The variable's value, or NULL when it is unset or empty. */
const char *ppu_env(const char *name);

#endif
