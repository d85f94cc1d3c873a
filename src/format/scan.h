/* Takes words and numbers off the front of a line. On failure the line is left as it was, apart
 * from leading blanks. */
#ifndef PPU_FORMAT_SCAN_H
#define PPU_FORMAT_SCAN_H

#include "base/bytes.h"

/* A digit's value plus one, or 0 for any other byte. */
extern const uint8_t ppu_hex_digits[256];

static inline bool ppu_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline void ppu_scan_advance(struct ppu_bytes *text, size_t count)
{
    text->data += count;
    text->size -= count;
}

static inline void ppu_scan_blanks(struct ppu_bytes *text)
{
    while (text->size && (text->data[0] == ' ' || text->data[0] == '\t')) {
        ppu_scan_advance(text, 1);
    }
}

static inline bool ppu_scan_literal(struct ppu_bytes *text, const char *literal)
{
    size_t size = strlen(literal);
    ppu_scan_blanks(text);
    if (text->size < size || memcmp(text->data, literal, size) != 0) {
        return false;
    }
    ppu_scan_advance(text, size);
    return true;
}

/* Empty at the end of the line. */
static inline struct ppu_bytes ppu_scan_word(struct ppu_bytes *text)
{
    ppu_scan_blanks(text);
    struct ppu_bytes word = {text->data, 0};
    while (word.size < text->size && !ppu_is_space(word.data[word.size])) {
        word.size++;
    }
    ppu_scan_advance(text, word.size);
    return word;
}

/* A decimal number without a sign. */
static inline bool ppu_scan_count(struct ppu_bytes *text, int64_t *number)
{
    ppu_scan_blanks(text);
    size_t size = 0;
    int64_t value = 0;
    for (; size < text->size && ppu_is_digit(text->data[size]); size++) {
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, text->data[size] - '0', &value)) {
            return false;
        }
    }
    ppu_scan_advance(text, size);
    *number = value;
    return size > 0;
}

/* A hexadecimal number, with or without 0x. */
static inline bool ppu_scan_hex(struct ppu_bytes *text, uint64_t *number)
{
    ppu_scan_blanks(text);
    size_t first = text->size > 2 && text->data[0] == '0' && text->data[1] == 'x' ? 2 : 0;
    size_t end = first;
    uint64_t value = 0;
    for (uint8_t digit; end < text->size && (digit = ppu_hex_digits[(uint8_t)text->data[end]]);) {
        value = value << 4 | (uint8_t)(digit - 1);
        end++;
    }
    if (end == first || end - first > 16) {
        return false;
    }
    ppu_scan_advance(text, end);
    *number = value;
    return true;
}

bool ppu_scan_integer(struct ppu_bytes *text, int64_t *number);
bool ppu_is_count(struct ppu_bytes word);
bool ppu_is_hex(struct ppu_bytes word);
/* Takes ":12" off the end of "file.c:12". Returns the number, or 0 when there is none. */
int64_t ppu_split_line_number(struct ppu_bytes *place);
/* Takes a balanced "(...)" off the end of `text`, and gives what it holds. */
bool ppu_split_parentheses(struct ppu_bytes *text, struct ppu_bytes *inside);
/* Takes "+0x1f" off the end of a symbol. */
struct ppu_bytes ppu_without_offset(struct ppu_bytes symbol);
/* What follows the last slash. */
struct ppu_bytes ppu_base_name(struct ppu_bytes path);
/* Takes lines off `rest` up to one that is not blank, and gives it trimmed; empty at the end. */
struct ppu_bytes ppu_scan_line(struct ppu_bytes *rest);

#endif
