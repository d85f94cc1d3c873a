#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(char *text, size_t capacity, const char *more)
{
    size_t used = strlen(text);
    size_t size = strnlen(more, capacity - used - 1);
    memcpy(text + used, more, size);
    text[used + size] = '\0';
}

void ppu_error_set(struct ppu_error *err, ppu_status status, const char *hint, const char *format,
                   ...)
{
    struct ppu_error fresh = {.status = status};
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, args);
    va_end(args);
    append(fresh.hint, sizeof fresh.hint, hint ? hint : "");
    *err = fresh;
}

void ppu_error_set_errno(struct ppu_error *err, const char *format, ...)
{
    char words[128];
    const char *cause = strerror_r(errno, words, sizeof words);
    struct ppu_error fresh = {.status = PPU_IO};
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.message, sizeof fresh.message - sizeof words, format, args);
    va_end(args);
    append(fresh.message, sizeof fresh.message, ": ");
    append(fresh.message, sizeof fresh.message, cause);
    *err = fresh;
}

void ppu_error_prefix(struct ppu_error *err, const char *format, ...)
{
    char joined[sizeof err->message];
    va_list args;
    va_start(args, format);
    /* Half at most, so that a long path cannot push the cause out. */
    vsnprintf(joined, sizeof joined / 2, format, args);
    va_end(args);
    append(joined, sizeof joined, ": ");
    append(joined, sizeof joined, err->message);
    memcpy(err->message, joined, sizeof joined);
}

void ppu_error_hint(struct ppu_error *err, const char *format, ...)
{
    char hint[sizeof err->hint];
    va_list args;
    va_start(args, format);
    vsnprintf(hint, sizeof hint, format, args);
    va_end(args);
    memcpy(err->hint, hint, sizeof hint);
}

ppu_status ppu_error_join(struct ppu_error *err, ppu_status status, const struct ppu_error *failure)
{
    if (status == PPU_OK) {
        *err = *failure;
    } else {
        ppu_error_set(err, status, *err->hint ? err->hint : failure->hint, "%s; %s", err->message,
                      failure->message);
    }
    return err->status;
}
