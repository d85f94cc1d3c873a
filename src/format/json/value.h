/* Reads the packed values of document.h. NULL stands for a value that is absent. Every function
 * takes it, or a value of another kind, and gives NULL, 0 or nothing. */
#ifndef PPU_FORMAT_JSON_VALUE_H
#define PPU_FORMAT_JSON_VALUE_H

#include "base/bytes.h"

/* The first byte of a value. The rest follows it. */
struct ppu_json {
    uint8_t tag;
};

/* A string, array or object has its size after the tag: in one byte, or in four for the LONG kind.
 * The items of an array or object are followed by END. A member starts with its key's number. */
enum ppu_json_tag {
    PPU_JSON_TINY = 0, /* A number below 0x80 is its own tag. */
    /* With the high bits of a number below 0x700000; the low 16 follow. The range is wide so that a
     * column's items have one size, which spares mispredicted branches. */
    PPU_JSON_SMALL = 0x80,
    PPU_JSON_INT32 = 0xf0,
    PPU_JSON_INT64,
    PPU_JSON_DOUBLE,
    PPU_JSON_OTHER, /* null, true or false. */
    PPU_JSON_END,
    PPU_JSON_STRING = 0xf8,
    PPU_JSON_ARRAY,
    PPU_JSON_OBJECT,
    PPU_JSON_LONG = 4, /* Added to the three above. */
};

#define PPU_JSON_EACH(item, array)                                                                 \
    for (const struct ppu_json *(item) = ppu_json_first(array); (item);                            \
         (item) = ppu_json_next(item))

static inline bool ppu_json_is(const struct ppu_json *value, enum ppu_json_tag sized_kind)
{
    return value && (value->tag | PPU_JSON_LONG) == (sized_kind | PPU_JSON_LONG);
}

static inline bool ppu_json_is_integer(const struct ppu_json *value)
{
    return value && value->tag <= PPU_JSON_INT64;
}

static inline bool ppu_json_is_number(const struct ppu_json *value)
{
    return value && value->tag <= PPU_JSON_DOUBLE;
}

static inline int64_t ppu_json_integer(const struct ppu_json *value)
{
    if (!ppu_json_is_integer(value)) {
        return 0;
    }
    if (value->tag < PPU_JSON_SMALL) {
        return value->tag;
    }
    if (value->tag < PPU_JSON_INT32) {
        uint16_t low;
        memcpy(&low, value + 1, sizeof low);
        return (value->tag - PPU_JSON_SMALL) << 16 | low;
    }
    if (value->tag == PPU_JSON_INT32) {
        int32_t narrow;
        memcpy(&narrow, value + 1, sizeof narrow);
        return narrow;
    }
    int64_t wide;
    memcpy(&wide, value + 1, sizeof wide);
    return wide;
}

static inline double ppu_json_number(const struct ppu_json *value)
{
    double number = (double)ppu_json_integer(value);
    if (value && value->tag == PPU_JSON_DOUBLE) {
        memcpy(&number, value + 1, sizeof number);
    }
    return number;
}

/* What follows the size of a string, array or object. */
static inline struct ppu_bytes ppu_json_content(const struct ppu_json *value)
{
    uint32_t size = value[1].tag;
    if (!(value->tag & PPU_JSON_LONG)) {
        return (struct ppu_bytes){(const char *)(value + 2), size};
    }
    memcpy(&size, value + 1, sizeof size);
    return (struct ppu_bytes){(const char *)(value + 1 + sizeof size), size};
}

static inline struct ppu_bytes ppu_json_text(const struct ppu_json *value)
{
    return ppu_json_is(value, PPU_JSON_STRING) ? ppu_json_content(value) : PPU_LITERAL("");
}

static inline const struct ppu_json *ppu_json_unless_end(const void *at)
{
    const struct ppu_json *value = at;
    return value->tag == PPU_JSON_END ? NULL : value;
}

static inline const struct ppu_json *ppu_json_first(const struct ppu_json *array)
{
    return ppu_json_is(array, PPU_JSON_ARRAY) ? ppu_json_unless_end(ppu_json_content(array).data)
                                              : NULL;
}

/* The next item of the array that holds `item`. */
static inline const struct ppu_json *ppu_json_next(const struct ppu_json *item)
{
    if (!item) {
        return NULL;
    }
    if (item->tag < PPU_JSON_SMALL) {
        return ppu_json_unless_end(item + 1);
    }
    if (item->tag < PPU_JSON_INT32) {
        return ppu_json_unless_end(item + 1 + sizeof(uint16_t));
    }
    if (item->tag >= PPU_JSON_STRING) {
        struct ppu_bytes content = ppu_json_content(item);
        return ppu_json_unless_end(content.data + content.size);
    }
    return ppu_json_unless_end(item + (item->tag == PPU_JSON_OTHER   ? 1
                                       : item->tag == PPU_JSON_INT32 ? 1 + sizeof(int32_t)
                                                                     : 1 + sizeof(int64_t)));
}

/* Passes over the whole array. */
static inline size_t ppu_json_count(const struct ppu_json *array)
{
    size_t count = 0;
    PPU_JSON_EACH (item, array) {
        count++;
    }
    return count;
}

/* If the object repeats the key, this gives its last value. */
static inline const struct ppu_json *ppu_json_get(const struct ppu_json *object, unsigned key)
{
    const struct ppu_json *found = NULL;
    const struct ppu_json *member = ppu_json_is(object, PPU_JSON_OBJECT)
                                        ? ppu_json_unless_end(ppu_json_content(object).data)
                                        : NULL;
    for (; member; member = ppu_json_next(member + 1)) {
        found = member->tag == key ? member + 1 : found;
    }
    return found;
}

static inline struct ppu_bytes ppu_json_text_at(const struct ppu_json *object, unsigned key)
{
    return ppu_json_text(ppu_json_get(object, key));
}

static inline double ppu_json_number_at(const struct ppu_json *object, unsigned key)
{
    return ppu_json_number(ppu_json_get(object, key));
}

#endif
