/* Reads and writes protobuf's wire format, and has the field numbers of profile.proto. */
#ifndef PPU_PROFILE_WIRE_H
#define PPU_PROFILE_WIRE_H

#include "base/bytes.h"
#include "base/word.h"

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };
enum { WIRE_LONGEST_VARINT = 10, WIRE_RUN_SLACK = 8 };

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_DROP_FRAMES,
    PROFILE_KEEP_FRAMES,
    PROFILE_TIME,
    PROFILE_DURATION,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_SAMPLE_TYPE,
    PROFILE_DOC_URL,
};
enum { VALUE_TYPE_NAME = 1, VALUE_TYPE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER, LABEL_UNIT };
enum {
    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_LIMIT,
    MAPPING_OFFSET,
    MAPPING_FILE,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILENAMES,
    MAPPING_HAS_LINE_NUMBERS,
    MAPPING_HAS_INLINE_FRAMES,
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE, LOCATION_IS_FOLDED };
enum { LINE_FUNCTION = 1, LINE_LINE, LINE_COLUMN };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE, FUNCTION_START_LINE };

struct ppu_wire {
    const uint8_t *at;
    const uint8_t *end;
};

struct ppu_field {
    uint64_t number;
    unsigned kind;
    uint64_t value;       /* WIRE_VARINT sets this. */
    struct ppu_wire body; /* WIRE_BYTES sets this. */
};

static inline struct ppu_wire ppu_wire_of(struct ppu_bytes bytes)
{
    return (struct ppu_wire){(const uint8_t *)bytes.data, (const uint8_t *)bytes.data + bytes.size};
}

static inline size_t ppu_wire_left(struct ppu_wire wire)
{
    return (size_t)(wire.end - wire.at);
}

static inline bool ppu_wire_varint(struct ppu_wire *wire, uint64_t *value)
{
    if (__builtin_expect(wire->at < wire->end && *wire->at < 0x80, 1)) {
        *value = *wire->at++;
        return true;
    }
    uint64_t sum = 0;
    for (unsigned shift = 0; shift < 64 && wire->at < wire->end; shift += 7) {
        uint8_t byte = *wire->at++;
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *value = sum;
            return true;
        }
    }
    return false;
}

/* Decodes a varint of up to 8 bytes without a branch on its size, which no processor predicts.
 * Loads 8 bytes. Returns the size, or 0 for a longer varint. */
static inline size_t ppu_wire_short_varint(const uint8_t *at, uint64_t *value)
{
    uint64_t word = ppu_word_at(at);
    uint64_t ends = ~word & PPU_HIGH_BITS;
    *value = ppu_join_septets(word & (ends ^ (ends - 1)) & ~PPU_HIGH_BITS);
    return ends ? (size_t)__builtin_ctzll(ends) / 8 + 1 : 0;
}

/* Returns false if the field is malformed or runs past the end. */
__attribute__((always_inline)) static inline bool ppu_wire_field(struct ppu_wire *wire,
                                                                 struct ppu_field *field)
{
    *field = (struct ppu_field){0};
    /* Most fields are short messages with a low number. */
    if (ppu_wire_left(*wire) >= 2 && (wire->at[0] & 0x87) == WIRE_BYTES && wire->at[0] >= 8 &&
        wire->at[1] < 0x80 && wire->at[1] <= ppu_wire_left(*wire) - 2) {
        *field = (struct ppu_field){.number = wire->at[0] >> 3,
                                    .kind = WIRE_BYTES,
                                    .body = {wire->at + 2, wire->at + 2 + wire->at[1]}};
        wire->at = field->body.end;
        return true;
    }
    uint64_t tag;
    if (!ppu_wire_varint(wire, &tag) || tag < 8) {
        return false;
    }
    field->number = tag >> 3;
    field->kind = tag & 7;
    if (field->kind == WIRE_VARINT) {
        return ppu_wire_varint(wire, &field->value);
    }
    uint64_t size = field->kind == WIRE_FIXED64 ? 8 : 4;
    if (field->kind == WIRE_BYTES ? !ppu_wire_varint(wire, &size)
                                  : field->kind != WIRE_FIXED64 && field->kind != WIRE_FIXED32) {
        return false;
    }
    if (size > ppu_wire_left(*wire)) {
        return false;
    }
    field->body = (struct ppu_wire){wire->at, wire->at + size};
    wire->at += size;
    return true;
}

/* Decodes packed varints from the front of `run` for as long as each fits in 28 bits, and returns
 * how many. `out` needs room for one per byte, plus WIRE_RUN_SLACK. Bytes up to `readable_end`
 * may be loaded. */
size_t ppu_wire_small_varints(struct ppu_wire *run, const uint8_t *readable_end, uint32_t *out);
/* Does the same without vector instructions. */
size_t ppu_wire_small_varints_portable(struct ppu_wire *run, uint32_t *out);

static inline uint8_t *ppu_wire_put_varint(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7) {
        *at++ = (uint8_t)(value | 0x80);
    }
    *at++ = (uint8_t)value;
    return at;
}

#endif
