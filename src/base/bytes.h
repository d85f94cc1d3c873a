/* A borrowed run of bytes. It may hold zero bytes and need not end in one. */
#ifndef PPU_BASE_BYTES_H
#define PPU_BASE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct ppu_bytes {
    const char *data;
    size_t size;
};

#define PPU_LITERAL(text) ((struct ppu_bytes){"" text, sizeof(text) - 1})
/* For "%.*s", cut to a length that suits a message. */
#define PPU_BYTES_ARG(bytes) (int)((bytes).size > 200 ? 200 : (bytes).size), (bytes).data

/* NULL gives the empty run. */
static inline struct ppu_bytes ppu_bytes_of(const char *text)
{
    return text ? (struct ppu_bytes){text, strlen(text)} : PPU_LITERAL("");
}

static inline bool ppu_bytes_equal(struct ppu_bytes a, struct ppu_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool ppu_bytes_is(struct ppu_bytes bytes, const char *text)
{
    return ppu_bytes_equal(bytes, ppu_bytes_of(text));
}

static inline struct ppu_bytes ppu_bytes_head(struct ppu_bytes bytes, size_t most)
{
    return (struct ppu_bytes){bytes.data, bytes.size < most ? bytes.size : most};
}

static inline struct ppu_bytes ppu_bytes_skip(struct ppu_bytes bytes, size_t count)
{
    return count < bytes.size ? (struct ppu_bytes){bytes.data + count, bytes.size - count}
                              : PPU_LITERAL("");
}

static inline bool ppu_bytes_starts(struct ppu_bytes bytes, const char *prefix)
{
    return ppu_bytes_is(ppu_bytes_head(bytes, strlen(prefix)), prefix);
}

static inline bool ppu_bytes_ends(struct ppu_bytes bytes, const char *suffix)
{
    size_t size = strlen(suffix);
    return bytes.size >= size && ppu_bytes_is(ppu_bytes_skip(bytes, bytes.size - size), suffix);
}

static inline bool ppu_bytes_contains(struct ppu_bytes bytes, const char *text)
{
    return bytes.size > 0 && memmem(bytes.data, bytes.size, text, strlen(text)) != NULL;
}

/* Orders as strcmp does. */
static inline int ppu_bytes_compare(struct ppu_bytes a, struct ppu_bytes b)
{
    size_t common = a.size < b.size ? a.size : b.size;
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool ppu_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline struct ppu_bytes ppu_bytes_trim(struct ppu_bytes bytes)
{
    while (bytes.size && ppu_is_space(bytes.data[0])) {
        bytes.data++;
        bytes.size--;
    }
    while (bytes.size && ppu_is_space(bytes.data[bytes.size - 1])) {
        bytes.size--;
    }
    return bytes;
}

/* Takes what comes before the next separator (or all that is left) off the front of `rest`. */
static inline struct ppu_bytes ppu_bytes_cut(struct ppu_bytes *rest, char separator)
{
    const char *found = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    struct ppu_bytes piece = {rest->data, found ? (size_t)(found - rest->data) : rest->size};
    *rest = found ? ppu_bytes_skip(*rest, piece.size + 1) : PPU_LITERAL("");
    return piece;
}

/* Whether `word` is among the `words`, which spaces separate. */
static inline bool ppu_is_one_of(struct ppu_bytes word, const char *words)
{
    for (struct ppu_bytes rest = ppu_bytes_of(words); rest.size;) {
        if (ppu_bytes_equal(ppu_bytes_cut(&rest, ' '), word)) {
            return true;
        }
    }
    return false;
}

/* Whether `text` ends in one of the `endings`, which spaces separate. */
static inline bool ppu_ends_in_one_of(struct ppu_bytes text, const char *endings)
{
    for (struct ppu_bytes rest = ppu_bytes_of(endings); rest.size;) {
        struct ppu_bytes ending = ppu_bytes_cut(&rest, ' ');
        if (ending.size <= text.size &&
            ppu_bytes_equal(ppu_bytes_skip(text, text.size - ending.size), ending)) {
            return true;
        }
    }
    return false;
}

/* Takes what follows the last separator (or all that is left) off the end of `rest`. */
static inline struct ppu_bytes ppu_bytes_cut_last(struct ppu_bytes *rest, char separator)
{
    const char *found = rest->size ? memrchr(rest->data, separator, rest->size) : NULL;
    struct ppu_bytes piece =
        found ? ppu_bytes_skip(*rest, (size_t)(found - rest->data) + 1) : *rest;
    rest->size = found ? (size_t)(found - rest->data) : 0;
    return piece;
}

/* Drops all up to the end of the first `mark`. False, with no change, if there is none. */
static inline bool ppu_bytes_skip_past(struct ppu_bytes *rest, const char *mark)
{
    const char *found = rest->size ? memmem(rest->data, rest->size, mark, strlen(mark)) : NULL;
    if (found) {
        *rest = ppu_bytes_skip(*rest, (size_t)(found - rest->data) + strlen(mark));
    }
    return found != NULL;
}

static inline bool ppu_bytes_is_any_case(struct ppu_bytes bytes, const char *text)
{
    return bytes.size == strlen(text) && strncasecmp(bytes.data, text, bytes.size) == 0;
}

#endif
