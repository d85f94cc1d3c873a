/* Growable bytes. Zeroed is empty. Running out of memory sticks: later appends do nothing, so
 * write freely and call ppu_buffer_check once at the end. */
#ifndef PPU_BASE_BUFFER_H
#define PPU_BASE_BUFFER_H

#include "base/alloc.h"
#include "base/bytes.h"

struct ppu_buffer {
    char *data;
    size_t size;
    size_t capacity; /* One more byte than this is allocated, for ppu_buffer_text. */
    bool failed;
};

#define PPU_AUTO_BUFFER PPU_AUTO(ppu_buffer_free) struct ppu_buffer

void ppu_buffer_free(struct ppu_buffer *buffer);
bool ppu_buffer_grow(struct ppu_buffer *buffer, size_t more);
void ppu_buffer_printf(struct ppu_buffer *buffer, const char *format, ...) PPU_PRINTF(2, 3);
/* The content with a zero byte after it, valid until the next append. Never NULL. */
const char *ppu_buffer_text(struct ppu_buffer *buffer);

/* Makes room for `more` bytes at data + size. */
static inline bool ppu_buffer_reserve(struct ppu_buffer *buffer, size_t more)
{
    return (buffer->data && buffer->capacity - buffer->size >= more) ||
           ppu_buffer_grow(buffer, more);
}

static inline void ppu_buffer_append(struct ppu_buffer *buffer, const void *data, size_t size)
{
    if (size && ppu_buffer_reserve(buffer, size)) {
        memcpy(buffer->data + buffer->size, data, size);
        buffer->size += size;
    }
}

static inline void ppu_buffer_add(struct ppu_buffer *buffer, struct ppu_bytes bytes)
{
    ppu_buffer_append(buffer, bytes.data, bytes.size);
}

static inline void ppu_buffer_puts(struct ppu_buffer *buffer, const char *text)
{
    ppu_buffer_append(buffer, text, strlen(text));
}

static inline void ppu_buffer_putc(struct ppu_buffer *buffer, char c)
{
    ppu_buffer_append(buffer, &c, 1);
}

static inline struct ppu_bytes ppu_buffer_bytes(const struct ppu_buffer *buffer)
{
    return (struct ppu_bytes){buffer->data ? buffer->data : "", buffer->size};
}

/* Moves the content out and leaves `buffer` empty. */
static inline struct ppu_buffer ppu_buffer_take(struct ppu_buffer *buffer)
{
    struct ppu_buffer taken = *buffer;
    *buffer = (struct ppu_buffer){0};
    return taken;
}

PPU_MUST_CHECK static inline ppu_status ppu_buffer_check(const struct ppu_buffer *buffer,
                                                         struct ppu_error *err)
{
    return buffer->failed ? ppu_out_of_memory(err) : PPU_OK;
}

#endif
