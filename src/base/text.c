#include "base/text.h"

#include "base/word.h"

#include <ctype.h>
#include <stdio.h>
#include <unistd.h>
#include <unistr.h>

/* Returns the size of the first character, or 0 if the text starts with none that is valid. */
static size_t first_character(struct ppu_bytes text, ucs4_t *character)
{
    int size = text.size ? u8_mbtoucr(character, (const uint8_t *)text.data, text.size) : 0;
    return size > 0 ? (size_t)size : 0;
}

size_t ppu_utf8_char_size(struct ppu_bytes text)
{
    return first_character(text, &(ucs4_t){0});
}

bool ppu_utf8_valid(struct ppu_bytes text)
{
    /* Nearly all text is ASCII, which is checked faster by the word. */
    while (text.size >= sizeof(uint64_t) && !(ppu_word_at(text.data) & PPU_HIGH_BITS)) {
        text = ppu_bytes_skip(text, sizeof(uint64_t));
    }
    return !text.size || !u8_check((const uint8_t *)text.data, text.size);
}

void ppu_utf8_append(struct ppu_buffer *out, uint32_t code_point)
{
    uint8_t bytes[4];
    int size = u8_uctomb(bytes, code_point, sizeof bytes);
    ppu_buffer_add(out, size > 0 ? (struct ppu_bytes){(const char *)bytes, (size_t)size}
                                 : ppu_bytes_of("\xef\xbf\xbd"));
}

/* Uses libunistring, because glibc's iconv cannot load UTF-16 in a static program. */
static bool convert_utf16(struct ppu_bytes text, struct ppu_buffer *out)
{
    uint16_t units[1024];
    bool is_native = memcmp(text.data, &(uint16_t){0xfeff}, 2) == 0;
    /* One unit of two bytes becomes at most three. */
    bool has_room = ppu_buffer_reserve(out, text.size / 2 * 3);
    while (has_room && text.size >= 2) {
        size_t count = PPU_MIN(text.size / 2, PPU_COUNT(units));
        if (is_native) {
            memcpy(units, text.data, 2 * count);
        } else {
            swab(text.data, units, (ssize_t)(2 * count));
        }
        /* A surrogate pair that this piece cuts in two is left for the next piece. */
        const uint16_t *damage = u16_check(units, count);
        if (damage == units) {
            break;
        }
        count = damage ? (size_t)(damage - units) : count;
        size_t size = 3 * count;
        u16_to_u8(units, count, (uint8_t *)out->data + out->size, &size);
        out->size += size;
        text = ppu_bytes_skip(text, 2 * count);
    }
    explicit_bzero(units, sizeof units); /* The text may be a credential. */
    return text.size == 0;
}

bool ppu_text_decode(struct ppu_bytes *text, struct ppu_buffer *storage)
{
    bool is_whole = true;
    if (ppu_bytes_starts(*text, "\xff\xfe") || ppu_bytes_starts(*text, "\xfe\xff")) {
        is_whole = convert_utf16(*text, storage);
        *text = ppu_buffer_bytes(storage);
    }
    while (ppu_bytes_starts(*text, "\xef\xbb\xbf")) {
        *text = ppu_bytes_skip(*text, 3);
    }
    return is_whole;
}

/* These are the C0 and C1 controls, the line and paragraph separators, and the direction marks. */
static bool is_control(ucs4_t c)
{
    return c < ' ' || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

/* CI runners obey "##[", "##vso[" and "##teamcity[" anywhere in a line. */
static bool starts_runner_command(struct ppu_bytes text)
{
    return text.data[0] == '#' &&
           (ppu_bytes_starts(text, "##[") || ppu_bytes_starts(text, "##vso[") ||
            ppu_bytes_starts(text, "##teamcity["));
}

static void escape_bytes(struct ppu_buffer *out, struct ppu_bytes text, bool controls_too)
{
    while (text.size) {
        ucs4_t character = 0;
        size_t size = first_character(text, &character);
        if (!size || (controls_too && (is_control(character) || starts_runner_command(text)))) {
            ppu_buffer_printf(out, "\\x%02x", (uint8_t)text.data[0]);
            size = 1;
        } else {
            ppu_buffer_append(out, text.data, size);
        }
        text = ppu_bytes_skip(text, size);
    }
}

void ppu_escape_invalid_utf8(struct ppu_buffer *out, struct ppu_bytes text)
{
    escape_bytes(out, text, false);
}

void ppu_escape_terminal(struct ppu_buffer *out, struct ppu_bytes text)
{
    /* GitHub's runner also obeys "::" after any white space at the start of a line. */
    const char *colon = text.size ? memchr(text.data, ':', text.size) : NULL;
    size_t indent = colon ? (size_t)(colon - text.data) : 0;
    bool is_first = colon && ppu_bytes_starts(ppu_bytes_skip(text, indent), "::");
    for (size_t i = 0; is_first && i < indent; i++) {
        is_first = text.data[i] == ' ' || (uint8_t)text.data[i] >= 0x80;
    }
    if (is_first) {
        escape_bytes(out, ppu_bytes_head(text, indent), true);
        ppu_buffer_puts(out, "\\x3a");
        text = ppu_bytes_skip(text, indent + 1);
    }
    escape_bytes(out, text, true);
}

void ppu_escape_json(struct ppu_buffer *out, struct ppu_bytes json)
{
    size_t written = 0;
    for (size_t i = 0, size; i < json.size; i += size) {
        struct ppu_bytes rest = ppu_bytes_skip(json, i);
        ucs4_t c = (uint8_t)rest.data[0];
        size = c < 0x80 ? 1 : first_character(rest, &c);
        size = PPU_MAX(size, 1);
        /* Inside strings the C0 controls are escaped already. Outside they are line breaks. */
        if (c == '<' || (c >= ' ' && is_control(c)) || starts_runner_command(rest)) {
            ppu_buffer_append(out, json.data + written, i - written);
            ppu_buffer_printf(out, "\\u%04x", c);
            written = i + size;
        }
    }
    ppu_buffer_add(out, ppu_bytes_skip(json, written));
}

void ppu_escape_url(struct ppu_buffer *out, struct ppu_bytes text, const char *also_plain)
{
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
            (c && strchr(also_plain, c))) {
            ppu_buffer_putc(out, c);
        } else {
            ppu_buffer_printf(out, "%%%02X", (uint8_t)c);
        }
    }
}

void ppu_unescape_url(struct ppu_buffer *out, struct ppu_bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '%' && i + 2 < text.size && isxdigit((uint8_t)text.data[i + 1]) &&
            isxdigit((uint8_t)text.data[i + 2])) {
            c = (char)strtoul((char[]){text.data[i + 1], text.data[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
        ppu_buffer_putc(out, c);
    }
}

void ppu_hex(char *out, const void *data, size_t size)
{
    *out = '\0';
    for (size_t i = 0; i < size; i++) {
        snprintf(out + 2 * i, 3, "%02x", ((const uint8_t *)data)[i]);
    }
}

const char *ppu_env(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}
