#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void ppu_buffer_free(struct ppu_buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct ppu_buffer){0};
}

bool ppu_buffer_grow(struct ppu_buffer *buffer, size_t more)
{
    char *data = NULL;
    size_t capacity = 0;
    if (!buffer->failed && more < SIZE_MAX / 4 - buffer->size) {
        capacity = PPU_MAX(buffer->size + more, buffer->capacity + buffer->capacity / 2 + 120);
        data = ppu_realloc(buffer->data, capacity + 1);
    }
    if (!data) {
        buffer->failed = true;
        buffer->capacity = buffer->size;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void ppu_buffer_printf(struct ppu_buffer *buffer, const char *format, ...)
{
    for (size_t needed = 64; ppu_buffer_reserve(buffer, needed);) {
        size_t room = buffer->capacity - buffer->size;
        va_list args;
        va_start(args, format);
        int size = vsnprintf(buffer->data + buffer->size, room + 1, format, args);
        va_end(args);
        if (size < 0) {
            buffer->failed = true;
            return;
        }
        needed = (size_t)size;
        if (needed <= room) {
            buffer->size += needed;
            return;
        }
    }
}

const char *ppu_buffer_text(struct ppu_buffer *buffer)
{
    if (!buffer->data) {
        return "";
    }
    buffer->data[buffer->size] = '\0';
    return buffer->data;
}
