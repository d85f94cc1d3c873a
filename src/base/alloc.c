#include "base/alloc.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

bool (*ppu_fault_hook)(enum ppu_fault fault);

static bool should_fail(void)
{
    return ppu_fault_hook && ppu_fault_hook(PPU_FAULT_ALLOCATION);
}

/* For large tables, faulting in small pages takes a third of the whole run. */
static void *with_huge_pages(void *memory, size_t size)
{
    enum { LARGE = 8 * 1024 * 1024, PAGE = 4096 };
    if (memory && size >= LARGE) {
        size_t into_page = (uintptr_t)memory % PAGE;
        /* All of the block: advice for a part would split its mapping, and realloc would copy. */
        madvise((char *)memory - into_page, malloc_usable_size(memory) + into_page, MADV_HUGEPAGE);
    }
    return memory;
}

void *ppu_malloc(size_t size)
{
    return should_fail() ? NULL : with_huge_pages(malloc(size ? size : 1), size);
}

void *ppu_calloc(size_t count, size_t size)
{
    return should_fail()
               ? NULL
               : with_huge_pages(calloc(count ? count : 1, size ? size : 1), count * size);
}

void *ppu_realloc(void *memory, size_t size)
{
    return should_fail() ? NULL : with_huge_pages(realloc(memory, size ? size : 1), size);
}

void *ppu_memdup(const void *data, size_t size)
{
    void *copy = ppu_malloc(size);
    return copy && size ? memcpy(copy, data, size) : copy;
}

char *ppu_strdup(const char *text)
{
    return ppu_strndup(text, strlen(text));
}

char *ppu_strndup(const char *text, size_t size)
{
    char *copy = ppu_malloc(size + 1);
    if (copy) {
        if (size) {
            memcpy(copy, text, size);
        }
        copy[size] = '\0';
    }
    return copy;
}

char *ppu_format(const char *format, ...)
{
    if (should_fail()) {
        return NULL;
    }
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int size = vasprintf(&text, format, args);
    va_end(args);
    return size < 0 ? NULL : text;
}

bool ppu_array_grow(void *pointer_to_items, size_t *capacity, size_t count, size_t more,
                    size_t item_size)
{
    size_t most = SIZE_MAX / 2 / item_size;
    if (more > most - count) {
        return false;
    }
    size_t wanted = PPU_MAX(count + more, PPU_MIN(most, *capacity + *capacity / 2 + 8));
    void *items;
    memcpy(&items, pointer_to_items, sizeof items);
    items = ppu_realloc(items, wanted * item_size);
    if (!items) {
        return false;
    }
    memcpy(pointer_to_items, &items, sizeof items);
    *capacity = wanted;
    return true;
}

bool ppu_names_adopt(struct ppu_names *names, char *name)
{
    if (name && PPU_PUSH(*names, name)) {
        return true;
    }
    free(name);
    return false;
}

bool ppu_names_add(struct ppu_names *names, const char *name)
{
    return ppu_names_adopt(names, ppu_strdup(name));
}

bool ppu_names_terminate(struct ppu_names *names)
{
    bool has_room = PPU_PUSH(*names, NULL);
    names->count -= has_room;
    return has_room;
}

size_t ppu_names_count(const struct ppu_names *names, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < names->count; i++) {
        count += strcmp(names->items[i], name) == 0;
    }
    return count;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void ppu_names_sort(struct ppu_names *names)
{
    PPU_SORT(*names, compare_names);
}

void ppu_names_free(struct ppu_names *names)
{
    for (size_t i = 0; i < names->count; i++) {
        free(names->items[i]);
    }
    free(names->items);
    *names = (struct ppu_names){0};
}
