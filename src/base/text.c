#include "base/text.h"

#include "base/word.h"

#include <ctype.h>
#include <unistd.h>
#include <unistr.h>

size_t ppu_utf8_char_size(struct ppu_bytes text)
{
    const uint8_t *p = (const uint8_t *)text.data;
    if (text.size == 0 || p[0] < 0x80) {
        return text.size ? 1 : 0;
    }
    size_t size = p[0] >= 0xf0 ? 4 : p[0] >= 0xe0 ? 3 : 2;
    if (p[0] < 0xc2 || p[0] > 0xf4 || size > text.size) {
        return 0;
    }
    /* These bounds shut out overlong forms, surrogates and what lies past U+10FFFF. */
    uint8_t low = p[0] == 0xe0 ? 0xa0 : p[0] == 0xf0 ? 0x90 : 0x80;
    uint8_t high = p[0] == 0xed ? 0x9f : p[0] == 0xf4 ? 0x8f : 0xbf;
    if (p[1] < low || p[1] > high) {
        return 0;
    }
    for (size_t i = 2; i < size; i++) {
        if ((p[i] & 0xc0) != 0x80) {
            return 0;
        }
    }
    return size;
}

bool ppu_utf8_valid(struct ppu_bytes text)
{
    size_t i = 0;
    /* Nearly all of it is ASCII. */
    while (text.size - i >= sizeof(uint64_t) && !(ppu_word_at(text.data + i) & PPU_HIGH_BITS)) {
        i += sizeof(uint64_t);
    }
    while (i < text.size) {
        size_t size =
            (uint8_t)text.data[i] < 0x80 ? 1 : ppu_utf8_char_size(ppu_bytes_skip(text, i));
        if (!size) {
            return false;
        }
        i += size;
    }
    return true;
}

void ppu_utf8_append(struct ppu_buffer *out, uint32_t code_point)
{
    static const uint8_t lead[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned more = code_point < 0x80 ? 0 : code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
    ppu_buffer_putc(out, (char)(lead[more] | code_point >> (6 * more)));
    while (more--) {
        ppu_buffer_putc(out, (char)(0x80 | ((code_point >> (6 * more)) & 0x3f)));
    }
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

/* C0 and C1 controls, line and paragraph separators, and the direction overrides. */
static bool is_control(const uint8_t *p, size_t size)
{
    return (size == 1 && (p[0] < ' ' || p[0] == 0x7f)) ||
           (size == 2 && p[0] == 0xc2 && p[1] < 0xa0) ||
           (size == 3 && p[0] == 0xe2 &&
            ((p[1] == 0x80 && p[2] >= 0xa8 && p[2] <= 0xae) ||
             (p[1] == 0x81 && p[2] >= 0xa6 && p[2] <= 0xa9)));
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
        size_t size = ppu_utf8_char_size(text);
        if (!size || (controls_too && (is_control((const uint8_t *)text.data, size) ||
                                       starts_runner_command(text)))) {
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
        const uint8_t *p = (const uint8_t *)rest.data;
        size = p[0] < 0x80 ? 1 : PPU_MAX(ppu_utf8_char_size(rest), 1);
        /* Inside strings the C0 controls are escaped already. Outside they are line breaks. */
        if (p[0] == '<' || (p[0] >= ' ' && is_control(p, size)) || starts_runner_command(rest)) {
            unsigned code_point =
                size == 3 ? 0x2000u | (p[1] & 0x3fu) << 6 | (p[2] & 0x3fu) : p[size - 1];
            ppu_buffer_append(out, json.data + written, i - written);
            ppu_buffer_printf(out, "\\u%04x", code_point);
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
    static const char digits[] = "0123456789abcdef";
    const uint8_t *bytes = data;
    for (size_t i = 0; i < size; i++) {
        out[2 * i] = digits[bytes[i] >> 4];
        out[2 * i + 1] = digits[bytes[i] & 15];
    }
    out[2 * size] = '\0';
}

const char *ppu_env(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}
