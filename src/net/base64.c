#include "net/base64.h"

#define SHARED_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
static const char standard_digits[] = SHARED_DIGITS "+/";
static const char url_digits[] = SHARED_DIGITS "-_";

static void encode(struct ppu_buffer *out, struct ppu_bytes bytes, const char *digits)
{
    uint32_t pending = 0;
    unsigned bits = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        pending = pending << 8 | (uint8_t)bytes.data[i];
        for (bits += 8; bits >= 6; bits -= 6) {
            ppu_buffer_putc(out, digits[(pending >> (bits - 6)) & 63]);
        }
    }
    if (bits) {
        ppu_buffer_putc(out, digits[(pending << (6 - bits)) & 63]);
    }
}

void ppu_base64_encode(struct ppu_buffer *out, struct ppu_bytes bytes)
{
    encode(out, bytes, standard_digits);
    ppu_buffer_append(out, "==", (3 - bytes.size % 3) % 3);
}

void ppu_base64url_encode(struct ppu_buffer *out, struct ppu_bytes bytes)
{
    encode(out, bytes, url_digits);
}

static int digit_value(char c)
{
    const char *standard = c ? strchr(standard_digits, c) : NULL;
    const char *url = c ? strchr(url_digits, c) : NULL;
    return standard ? (int)(standard - standard_digits) : url ? (int)(url - url_digits) : -1;
}

bool ppu_base64_decode(struct ppu_buffer *out, struct ppu_bytes text)
{
    uint32_t pending = 0;
    unsigned bits = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '=' || ppu_is_space(text.data[i])) {
            continue;
        }
        int value = digit_value(text.data[i]);
        if (value < 0) {
            return false;
        }
        pending = pending << 6 | (uint32_t)value;
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            ppu_buffer_putc(out, (char)(pending >> bits));
        }
    }
    return true;
}
