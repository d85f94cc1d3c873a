/* Decodes the runs of small varints that stacks consist of, and which are most of a profile's
 * bytes. With AVX2 it takes eight bytes at a time. */
#include "profile/wire.h"

enum { SMALL_VARINT_BYTES = 4 };

size_t ppu_wire_small_varints_portable(struct ppu_wire *run, uint32_t *out)
{
    size_t count = 0;
    struct ppu_wire ahead = *run;
    for (uint64_t value;
         ppu_wire_varint(&ahead, &value) && value >> (7 * SMALL_VARINT_BYTES) == 0;) {
        out[count++] = (uint32_t)value;
        *run = ahead;
    }
    return count;
}

#if defined(__x86_64__)
#include <immintrin.h>

/* For the continuation bits of eight bytes, these tell how to spread the varints that end within
 * them over eight 32-bit lanes. */
static _Alignas(32) uint8_t spreads[256][32];
static struct {
    uint8_t bytes;
    uint8_t varints;
} steps[256];
static bool has_avx2;

__attribute__((constructor)) static void plan_steps(void)
{
    __builtin_cpu_init();
    has_avx2 = __builtin_cpu_supports("avx2");
    memset(spreads, 0x80, sizeof spreads);
    for (unsigned bits = 0; bits < 256; bits++) {
        for (unsigned last = 0; last < 8 && last - steps[bits].bytes < SMALL_VARINT_BYTES; last++) {
            if (bits >> last & 1) {
                continue;
            }
            for (unsigned to = 4u * steps[bits].varints++; steps[bits].bytes <= last; to++) {
                spreads[bits][to] = steps[bits].bytes++;
            }
        }
    }
}

__attribute__((target("avx2"))) static size_t small_varints_avx2(struct ppu_wire *run,
                                                                 uint32_t *out)
{
    const __m256i payload_bits = _mm256_set1_epi8(0x7f);
    const __m256i byte_weights = _mm256_set1_epi16((short)(1 | 128 << 8));
    const __m256i pair_weights = _mm256_set1_epi32(1 | 16384 << 16);
    const uint8_t *at = run->at;
    const uint8_t *end = run->end;
    size_t count = 0;
    while (at < end) {
        __m128i bytes = _mm_loadl_epi64((const __m128i *)(const void *)at);
        unsigned left = end - at < 8 ? (unsigned)(end - at) : 8;
        /* Bytes past the end count as unfinished, so no varint ends among them. */
        unsigned bits = ((unsigned)_mm_movemask_epi8(bytes) | 0xffu << left) & 0xff;
        if (!steps[bits].varints) {
            break;
        }
        __m256i spread = _mm256_load_si256((const __m256i *)(const void *)spreads[bits]);
        __m256i lanes = _mm256_and_si256(_mm256_broadcastq_epi64(bytes), payload_bits);
        lanes = _mm256_maddubs_epi16(byte_weights, _mm256_shuffle_epi8(lanes, spread));
        _mm256_storeu_si256((__m256i *)(void *)(out + count),
                            _mm256_madd_epi16(lanes, pair_weights));
        count += steps[bits].varints;
        at += steps[bits].bytes;
    }
    run->at = at;
    return count;
}
#endif

size_t ppu_wire_small_varints(struct ppu_wire *run, const uint8_t *readable_end, uint32_t *out)
{
#if defined(__x86_64__)
    if (has_avx2 && readable_end - run->end >= 8) {
        return small_varints_avx2(run, out);
    }
#endif
    (void)readable_end;
    return ppu_wire_small_varints_portable(run, out);
}
