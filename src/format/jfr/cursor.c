#include "format/jfr/cursor.h"

#include "base/text.h"

enum encoding { NULL_STRING, EMPTY_STRING, POOL_KEY, UTF_8, UTF_16, LATIN_1 };

static bool is_surrogate(uint64_t unit)
{
    return unit >= 0xd800 && unit <= 0xdfff;
}

static bool is_pair(uint64_t high, uint64_t low)
{
    return is_surrogate(high) && is_surrogate(low) && high < 0xdc00 && low >= 0xdc00;
}

static uint32_t join_pair(uint64_t high, uint64_t low)
{
    return (uint32_t)(0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff)));
}

static void read_utf16(struct ppu_jfr_cursor *cursor, size_t count, struct ppu_buffer *out)
{
    while (count--) {
        uint64_t unit = ppu_jfr_varint(cursor);
        struct ppu_jfr_cursor ahead = *cursor;
        uint64_t next = count && is_surrogate(unit) ? ppu_jfr_varint(&ahead) : 0;
        uint32_t code_point = is_surrogate(unit) || unit > 0xffff ? 0xfffd : (uint32_t)unit;
        if (is_pair(unit, next)) {
            code_point = join_pair(unit, next);
            *cursor = ahead;
            count--;
        }
        if (out) {
            ppu_utf8_append(out, code_point);
        }
    }
}

static uint64_t surrogate_at(const uint8_t *text)
{
    return text[0] == 0xed ? 0xd000u | (text[1] & 0x3fu) << 6 | (text[2] & 0x3fu) : 0;
}

/* The JVM's own UTF-8 encodes each half of a surrogate pair. */
static void add_utf8(const uint8_t *text, size_t size, struct ppu_buffer *out)
{
    size_t copied = 0;
    for (size_t at = 0; at + 6 <= size; at++) {
        uint64_t high = surrogate_at(text + at);
        if (high && is_pair(high, surrogate_at(text + at + 3))) {
            ppu_buffer_append(out, text + copied, at - copied);
            ppu_utf8_append(out, join_pair(high, surrogate_at(text + at + 3)));
            copied = at + 6;
            at += 5;
        }
    }
    ppu_buffer_append(out, text + copied, size - copied);
}

bool ppu_jfr_string(struct ppu_jfr_cursor *cursor, struct ppu_buffer *out, uint64_t *key)
{
    uint64_t encoding = ppu_jfr_fixed(cursor, 1);
    if (encoding == NULL_STRING || encoding == EMPTY_STRING) {
        return false;
    }
    if (encoding == POOL_KEY) {
        *key = ppu_jfr_varint(cursor);
        return true;
    }
    size_t size = encoding <= LATIN_1 ? ppu_jfr_count(cursor) : (size_t)ppu_jfr_fail(cursor);
    if (encoding == UTF_16) {
        read_utf16(cursor, size, out);
        return false;
    }
    if (out && encoding == UTF_8) {
        add_utf8(cursor->at, size, out);
    }
    for (size_t i = 0; out && encoding == LATIN_1 && i < size; i++) {
        ppu_utf8_append(out, cursor->at[i]);
    }
    cursor->at += size;
    return false;
}
