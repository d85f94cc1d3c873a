#include "base/text.h"

#include <ctype.h>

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
    for (size_t i = 0; i < text.size;) {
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

static uint32_t utf16_unit(struct ppu_bytes text, size_t at, size_t high_byte)
{
    return (uint32_t)(uint8_t)text.data[at + high_byte] << 8 |
           (uint8_t)text.data[at + 1 - high_byte];
}

/* Without a mark: no zero unit, and mostly plain ASCII with its zero byte on this side. */
static bool looks_like_utf16(struct ppu_bytes text, size_t high_byte)
{
    size_t units = PPU_MIN(text.size / 2, (size_t)256);
    size_t ascii = 0;
    for (size_t i = 0; i < units; i++) {
        uint32_t unit = utf16_unit(text, 2 * i, high_byte);
        if (unit < ' ' && !ppu_is_space((char)unit)) {
            return false;
        }
        ascii += unit < 0x7f;
    }
    return units >= 2 && text.size % 2 == 0 && ascii * 2 > units;
}

static void convert_utf16(struct ppu_bytes text, size_t high_byte, struct ppu_buffer *out)
{
    for (size_t i = 0; i + 1 < text.size; i += 2) {
        uint32_t unit = utf16_unit(text, i, high_byte);
        uint32_t next = i + 3 < text.size ? utf16_unit(text, i + 2, high_byte) : 0;
        if ((unit & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
            unit = 0x10000 + ((unit & 0x3ff) << 10) + (next & 0x3ff);
            i += 2;
        }
        ppu_utf8_append(out, unit);
    }
    /* Half a unit means a cut-off file; keep a trace of it so that the reader objects. */
    if (text.size % 2 && text.data[text.size - 1] != '\n') {
        ppu_utf8_append(out, 0xfffd);
    }
}

const char *ppu_text_decode(struct ppu_bytes *text, struct ppu_buffer *storage)
{
    static const struct {
        const char *name;
        const char *mark;
        size_t high_byte;
    } encodings[] = {{"UTF-16LE", "\xff\xfe", 1}, {"UTF-16BE", "\xfe\xff", 0}};
    const char *name = NULL;
    for (size_t i = 0; i < PPU_COUNT(encodings) && !name; i++) {
        bool marked = ppu_bytes_starts(*text, encodings[i].mark);
        if (marked || looks_like_utf16(*text, encodings[i].high_byte)) {
            convert_utf16(ppu_bytes_skip(*text, marked ? 2 : 0), encodings[i].high_byte, storage);
            *text = ppu_buffer_bytes(storage);
            name = encodings[i].name;
        }
    }
    while (ppu_bytes_starts(*text, "\xef\xbb\xbf")) {
        *text = ppu_bytes_skip(*text, 3);
    }
    return name;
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

static void escape_bytes(struct ppu_buffer *out, struct ppu_bytes text, bool controls_too)
{
    while (text.size) {
        size_t size = ppu_utf8_char_size(text);
        if (!size || (controls_too && is_control((const uint8_t *)text.data, size))) {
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
    escape_bytes(out, text, true);
}

void ppu_escape_json(struct ppu_buffer *out, struct ppu_bytes text)
{
    ppu_buffer_putc(out, '"');
    while (text.size) {
        const uint8_t *p = (const uint8_t *)text.data;
        size_t size = ppu_utf8_char_size(text);
        if (!size) {
            ppu_buffer_printf(out, "\\\\x%02x", p[0]);
            size = 1;
        } else if (p[0] == '"' || p[0] == '\\') {
            ppu_buffer_putc(out, '\\');
            ppu_buffer_putc(out, text.data[0]);
        } else if (p[0] == '<' || is_control(p, size)) {
            unsigned code_point =
                size == 3 ? 0x2000u | (p[1] & 0x3fu) << 6 | (p[2] & 0x3fu) : p[size - 1];
            ppu_buffer_printf(out, "\\u%04x", code_point);
        } else {
            ppu_buffer_append(out, p, size);
        }
        text = ppu_bytes_skip(text, size);
    }
    ppu_buffer_putc(out, '"');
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
