#include "net/base64.h"

#include <limits.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

/* OpenSSL counts in int. */
static bool make_room(struct ppu_buffer *out, size_t input_size)
{
    out->failed |= input_size > INT_MAX / 2;
    return !out->failed && ppu_buffer_reserve(out, 2 * (input_size + 4));
}

void ppu_base64_encode(struct ppu_buffer *out, struct ppu_bytes bytes)
{
    if (make_room(out, bytes.size)) {
        out->size += (size_t)EVP_EncodeBlock((uint8_t *)out->data + out->size,
                                             (const uint8_t *)bytes.data, (int)bytes.size);
    }
}

void ppu_base64url_encode(struct ppu_buffer *out, struct ppu_bytes bytes)
{
    size_t at = out->size;
    ppu_base64_encode(out, bytes);
    for (; at < out->size && out->data[at] != '='; at++) {
        char digit = out->data[at];
        out->data[at] = (char)(digit == '+' ? '-' : digit == '/' ? '_' : digit);
    }
    out->size = at;
}

bool ppu_base64_decode(struct ppu_buffer *out, struct ppu_bytes text)
{
    if (!make_room(out, text.size)) {
        return true; /* The buffer tells of its failure. */
    }
    /* OpenSSL takes only whole groups of four standard digits. They go behind the result. */
    uint8_t *result = (uint8_t *)out->data + out->size;
    uint8_t *digits = result + text.size + 4;
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++) {
        char digit = text.data[i];
        if (digit != '=' && !ppu_is_space(digit)) {
            digits[count++] = (uint8_t)(digit == '-' ? '+' : digit == '_' ? '/' : digit);
        }
    }
    size_t padded = (count + 3) / 4 * 4;
    memset(digits + count, 'A', padded - count);
    bool is_valid = EVP_DecodeBlock(result, digits, (int)padded) == (int)(padded / 4 * 3);
    OPENSSL_cleanse(digits, padded);
    out->size += is_valid ? count * 3 / 4 : 0;
    return is_valid;
}
