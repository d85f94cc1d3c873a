/* Eight bytes at a time, for the readers' inner loops. It is C++ too. */
#ifndef PPU_BASE_WORD_H
#define PPU_BASE_WORD_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

/* Clear in ASCII, and in the last byte of a varint. */
#define PPU_HIGH_BITS UINT64_C(0x8080808080808080)

/* The first byte is the lowest. The caller knows all eight to be there. */
static inline uint64_t ppu_word_at(const void *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

/* The value of a varint, from its bytes without their high bits. */
static inline uint64_t ppu_join_septets(uint64_t word)
{
    word = (word & 0x007f007f007f007fu) | (word & 0x7f007f007f007f00u) >> 1;
    word = (word & 0x00003fff00003fffu) | (word & 0x3fff00003fff0000u) >> 2;
    return (word & 0x0fffffffu) | (word >> 32) << 28;
}

#endif
