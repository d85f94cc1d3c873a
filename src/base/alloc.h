/* Every allocation of ours goes through here, so that tests can fail each in turn.
 * Release the memory with free(). */
#ifndef PPU_BASE_ALLOC_H
#define PPU_BASE_ALLOC_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define PPU_AUTO(drop) __attribute__((cleanup(drop)))
/* For any pointer that free() releases: PPU_AUTO_FREE char *name = ppu_strdup(text); */
#define PPU_AUTO_FREE PPU_AUTO(ppu_drop_memory)
/* Hands over a pointer that is under PPU_AUTO: *out = PPU_TAKE(profile); */
#define PPU_TAKE(pointer)                                                                          \
    __extension__({                                                                                \
        __typeof__(pointer) ppu_taken = (pointer);                                                 \
        (pointer) = NULL;                                                                          \
        ppu_taken;                                                                                 \
    })
#define PPU_SWAP(a, b)                                                                             \
    do {                                                                                           \
        __typeof__(a) ppu_swapped = (a);                                                           \
        (a) = (b);                                                                                 \
        (b) = ppu_swapped;                                                                         \
    } while (0)
#define PPU_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PPU_MAX(a, b) ((a) > (b) ? (a) : (b))
/* For qsort: -1, 0 or 1. */
#define PPU_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

enum ppu_fault { PPU_FAULT_ALLOCATION, PPU_FAULT_WRITE };
/* Set by tests only. Returning true fails that allocation or write. */
extern bool (*ppu_fault_hook)(enum ppu_fault fault);

/* These return NULL only on failure, for a size of zero too. */
void *ppu_malloc(size_t size) PPU_MUST_CHECK;
void *ppu_calloc(size_t count, size_t size) PPU_MUST_CHECK;
void *ppu_realloc(void *memory, size_t size) PPU_MUST_CHECK;
void *ppu_memdup(const void *data, size_t size) PPU_MUST_CHECK;
char *ppu_strdup(const char *text) PPU_MUST_CHECK;
char *ppu_strndup(const char *text, size_t size) PPU_MUST_CHECK;
char *ppu_format(const char *format, ...) PPU_PRINTF(1, 2) PPU_MUST_CHECK;

static inline void ppu_drop_memory(void *pointer_to_pointer)
{
    void *memory;
    __builtin_memcpy(&memory, pointer_to_pointer, sizeof memory);
    free(memory);
}

/* A growable array. Zeroed is empty; free(array.items) releases it. */
#define PPU_ARRAY(type) PPU_NAMED_ARRAY(, type)
/* The same as `struct name`, for an array that is passed to functions. */
#define PPU_NAMED_ARRAY(name, type)                                                                \
    struct name {                                                                                  \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Frees the items of an array at the end of the block. They are its first member. */
#define PPU_AUTO_ARRAY PPU_AUTO_FREE

bool ppu_array_grow(void *pointer_to_items, size_t *capacity, size_t count, size_t more,
                    size_t item_size) PPU_MUST_CHECK;

/* Makes room for `more` further items. False when out of memory, with the array unchanged. */
#define PPU_RESERVE(array, more)                                                                   \
    ((array).capacity - (array).count >= (size_t)(more) ||                                         \
     ppu_array_grow(&(array).items, &(array).capacity, (array).count, (more),                      \
                    sizeof(__typeof__(*(array).items))))
/* Appends one item. False when out of memory. */
#define PPU_PUSH(array, ...)                                                                       \
    (PPU_RESERVE(array, 1) && ((array).items[(array).count] = (__VA_ARGS__), (array).count++, true))

/* Sorts with qsort, which must not get the NULL of an empty array. */
#define PPU_SORT(array, compare)                                                                   \
    ((array).count ? qsort((array).items, (array).count, sizeof *(array).items, compare) : (void)0)

/* A list of strings that the list owns. Zeroed is empty. */
PPU_NAMED_ARRAY(ppu_names, char *);

/* Appends a copy. False when out of memory. */
bool ppu_names_add(struct ppu_names *names, const char *name) PPU_MUST_CHECK;
/* Appends `name` itself, which the list then frees. A NULL counts as a failed allocation. */
bool ppu_names_adopt(struct ppu_names *names, char *name) PPU_MUST_CHECK;
/* Puts a NULL after the last name, so that `items` can serve as an argv until the list changes. */
bool ppu_names_terminate(struct ppu_names *names) PPU_MUST_CHECK;
size_t ppu_names_count(const struct ppu_names *names, const char *name);
void ppu_names_sort(struct ppu_names *names);
void ppu_names_free(struct ppu_names *names);

#endif
