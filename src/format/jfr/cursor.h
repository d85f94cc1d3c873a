/* Reads JFR's integers and strings. Passing the end sticks and gives zeros, so read freely and
 * look at `failed` afterwards. */
#ifndef PPU_FORMAT_JFR_CURSOR_H
#define PPU_FORMAT_JFR_CURSOR_H

#include "base/buffer.h"
#include "base/word.h"

struct ppu_jfr_cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
};

static inline struct ppu_jfr_cursor ppu_jfr_cursor_at(struct ppu_bytes bytes, uint64_t offset)
{
    const uint8_t *start = (const uint8_t *)bytes.data;
    return (struct ppu_jfr_cursor){start + PPU_MIN(offset, bytes.size), start + bytes.size, false};
}

static inline uint64_t ppu_jfr_fail(struct ppu_jfr_cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->failed = true;
    return 0;
}

static inline size_t ppu_jfr_left(const struct ppu_jfr_cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

/* Big-endian, of up to eight bytes. */
static inline uint64_t ppu_jfr_fixed(struct ppu_jfr_cursor *cursor, size_t size)
{
    if (ppu_jfr_left(cursor) < size) {
        return ppu_jfr_fail(cursor);
    }
    uint64_t value = 0;
    while (size--) {
        value = value << 8 | *cursor->at++;
    }
    return value;
}

/* Seven bits a byte, the lowest first; a ninth byte gives all eight. */
static inline uint64_t ppu_jfr_varint(struct ppu_jfr_cursor *cursor)
{
    if (cursor->at < cursor->end && *cursor->at < 0x80) {
        return *cursor->at++;
    }
    uint64_t value = 0;
    unsigned shift = 0;
    for (const uint8_t *at = cursor->at; at < cursor->end; shift += 7) {
        uint64_t byte = *at++;
        if (byte < 0x80 || shift == 56) {
            cursor->at = at;
            return value | byte << shift;
        }
        value |= (byte & 0x7f) << shift;
    }
    return ppu_jfr_fail(cursor);
}

/* A number of items, each of which takes at least a byte. */
static inline size_t ppu_jfr_count(struct ppu_jfr_cursor *cursor)
{
    uint64_t count = ppu_jfr_varint(cursor);
    return (size_t)(count <= ppu_jfr_left(cursor) ? count : ppu_jfr_fail(cursor));
}

/* Appends a string as UTF-8, or passes it if `out` is NULL. True if the string lies in a pool
 * instead, under `*key`. */
bool ppu_jfr_string(struct ppu_jfr_cursor *cursor, struct ppu_buffer *out, uint64_t *key);

#endif
