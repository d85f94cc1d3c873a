#ifndef PPU_NET_BASE64_H
#define PPU_NET_BASE64_H

#include "base/buffer.h"

/* Appends the padded form that HTTP Basic uses. */
void ppu_base64_encode(struct ppu_buffer *out, struct ppu_bytes bytes);
/* Appends the URL-safe form without padding that a JWT uses. */
void ppu_base64url_encode(struct ppu_buffer *out, struct ppu_bytes bytes);
/* Takes either alphabet, with or without padding and line breaks. False on any other byte. */
bool ppu_base64_decode(struct ppu_buffer *out, struct ppu_bytes text);

#endif
