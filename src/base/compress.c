#include "base/compress.h"

#include <libdeflate.h>
#include <zlib.h>
#include <zstd.h>

enum { HEADER_SIZE = 10, TRAILER_SIZE = 8, LARGE_INPUT = 8 * 1024 * 1024 };

ppu_status ppu_gzip(struct ppu_bytes input, struct ppu_buffer *out, struct ppu_error *err)
{
    /* Profiles gain little from the higher levels, and large ones pay seconds for it. */
    struct libdeflate_compressor *compressor =
        libdeflate_alloc_compressor(input.size < LARGE_INPUT ? 2 : 1);
    size_t size = 0;
    if (compressor &&
        ppu_buffer_reserve(out, libdeflate_gzip_compress_bound(compressor, input.size))) {
        size = libdeflate_gzip_compress(compressor, input.data, input.size, out->data + out->size,
                                        out->capacity - out->size);
        out->size += size;
    }
    libdeflate_free_compressor(compressor);
    return size ? PPU_OK : ppu_out_of_memory(err);
}

static uint32_t get_little_endian(const char *at)
{
    const uint8_t *p = (const uint8_t *)at;
    return p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24;
}

static void put_little_endian(struct ppu_buffer *out, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        ppu_buffer_putc(out, (char)(value >> (8 * i)));
    }
}

/* A stored deflate block ends on a byte boundary, so the other blocks can follow it as they are
 * (RFC 1951, 3.2.4). */
void ppu_gzip_prepend(struct ppu_bytes gzipped, struct ppu_bytes prefix, struct ppu_buffer *out)
{
    const char *trailer = gzipped.data + gzipped.size - TRAILER_SIZE;
    uint32_t size = get_little_endian(trailer + 4);
    uLong crc = crc32_combine(libdeflate_crc32(0, prefix.data, prefix.size),
                              get_little_endian(trailer), size);
    ppu_buffer_reserve(out, gzipped.size + PPU_GZIP_PREFIX_COST + prefix.size);
    ppu_buffer_append(out, gzipped.data, HEADER_SIZE);
    ppu_buffer_putc(out, 0);
    put_little_endian(out, prefix.size, 2);
    put_little_endian(out, ~prefix.size, 2);
    ppu_buffer_add(out, prefix);
    ppu_buffer_append(out, gzipped.data + HEADER_SIZE, gzipped.size - HEADER_SIZE - TRAILER_SIZE);
    put_little_endian(out, crc, 4);
    put_little_endian(out, size + prefix.size, 4);
}

ppu_status ppu_zstd(struct ppu_bytes input, struct ppu_buffer *out, struct ppu_error *err)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    bool done = context && ppu_buffer_reserve(out, ZSTD_compressBound(input.size));
    if (done) {
        ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
        size_t size = ZSTD_compress2(context, out->data + out->size, out->capacity - out->size,
                                     input.data, input.size);
        done = !ZSTD_isError(size);
        out->size += done ? size : 0;
    }
    ZSTD_freeCCtx(context);
    return done ? PPU_OK : ppu_out_of_memory(err);
}
