#include "base/compress.h"

#include "base/ordered.h"
#include "base/word.h"

#include <libdeflate.h>
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

enum { HEADER_SIZE = 10, TRAILER_SIZE = 8, SMALL_SIZE = 256 * 1024, PIECE_SIZE = 2 * 1024 * 1024 };

struct piece {
    struct ppu_buffer plain;
    struct ppu_buffer deflated;
    bool is_last;
    bool is_done;
    uint32_t crc;
};

struct gzipping {
    struct ppu_gzip_input input;
    struct ppu_buffer *out;
    struct piece first; /* It is read ahead, to learn whether threads are needed. */
    bool has_begun;
    bool has_ended;
    uLong crc;
    size_t size;
};

static void put_little_endian(struct ppu_buffer *out, uint64_t value, size_t size)
{
    ppu_buffer_append(out, &(uint64_t){htole64(value)}, size);
}

/* libdeflate can only write whole streams. So zlib finds this one's last block, which loses its
 * mark, and an empty stored block fills up to a byte, after which another stream's blocks can
 * follow (RFC 1951, 3.2.3). Inflating again pays, since pieces let all cores deflate: on two, a
 * large profile merges in a quarter less time (bench/run.py --only large). */
static bool leave_open(struct piece *piece)
{
    enum { SPARE_BITS = 7, IN_LAST_BLOCK = 64, BLOCK_ENDED = 128, BLOCK_HEADER_BITS = 3 };
    uint8_t *bytes = (uint8_t *)piece->deflated.data;
    z_stream stream = {.next_in = bytes,
                       .avail_in = (uInt)piece->deflated.size,
                       .next_out = (Bytef *)piece->plain.data,
                       .avail_out = (uInt)piece->plain.size};
    size_t last_start = 0;
    size_t spare_bits = 0;
    bool found = false;
    int result = inflateInit2(&stream, -MAX_WBITS);
    while (!found && result == Z_OK && (result = inflate(&stream, Z_BLOCK)) == Z_OK) {
        if (stream.data_type & BLOCK_ENDED) {
            spare_bits = stream.data_type & SPARE_BITS;
            found = stream.data_type & IN_LAST_BLOCK;
            last_start = found ? last_start : 8 * stream.total_in - spare_bits;
        }
    }
    inflateEnd(&stream);
    if (!found || stream.avail_in || stream.avail_out) {
        return false;
    }
    bytes[last_start / 8] &= (uint8_t) ~(1u << last_start % 8);
    bytes[piece->deflated.size - 1] &= (uint8_t)(0xffu >> spare_bits);
    put_little_endian(&piece->deflated, 0, spare_bits < BLOCK_HEADER_BITS ? 3 : 2);
    put_little_endian(&piece->deflated, 0xffff, 2);
    return !piece->deflated.failed;
}

static void deflate_piece(void *context, void *item)
{
    (void)context;
    struct piece *piece = item;
    struct ppu_bytes plain = ppu_buffer_bytes(&piece->plain);
    struct ppu_buffer *out = &piece->deflated;
    /* Level 2 takes half as long again. It saves a small profile up to 12%, a larger one 4%. */
    struct libdeflate_compressor *compressor =
        libdeflate_alloc_compressor(plain.size < SMALL_SIZE ? 2 : 1);
    if (compressor && !piece->plain.failed &&
        ppu_buffer_reserve(out, libdeflate_deflate_compress_bound(compressor, plain.size))) {
        piece->crc = libdeflate_crc32(0, plain.data, plain.size);
        out->size = libdeflate_deflate_compress(compressor, plain.data, plain.size, out->data,
                                                out->capacity);
        piece->is_done = out->size && (piece->is_last || leave_open(piece));
    }
    libdeflate_free_compressor(compressor);
}

static struct piece read_piece(struct ppu_gzip_input input)
{
    struct piece piece = {0};
    piece.is_last = !input.read(input.context, PIECE_SIZE, &piece.plain);
    return piece;
}

static bool take_piece(void *context, void *item)
{
    struct gzipping *gzipping = context;
    if (gzipping->has_ended) {
        return false;
    }
    struct piece *piece = item;
    *piece = gzipping->has_begun ? read_piece(gzipping->input) : gzipping->first;
    gzipping->first = (struct piece){0};
    gzipping->has_ended = piece->is_last;
    gzipping->has_begun = true;
    return true;
}

static ppu_status append_piece(void *context, void *item, struct ppu_error *err)
{
    struct gzipping *gzipping = context;
    const struct piece *piece = item;
    ppu_buffer_add(gzipping->out, ppu_buffer_bytes(&piece->deflated));
    gzipping->crc = crc32_combine(gzipping->crc, piece->crc, (z_off_t)piece->plain.size);
    gzipping->size += piece->plain.size;
    return piece->is_done ? ppu_buffer_check(gzipping->out, err) : ppu_out_of_memory(err);
}

static void drop_piece(void *item)
{
    struct piece *piece = item;
    ppu_buffer_free(&piece->plain);
    ppu_buffer_free(&piece->deflated);
}

ppu_status ppu_gzip(struct ppu_gzip_input input, size_t jobs, struct ppu_buffer *out,
                    struct ppu_error *err)
{
    static const char header[HEADER_SIZE] = "\x1f\x8b\x08\0\0\0\0\0\0\xff";
    struct gzipping gzipping = {.input = input, .out = out};
    struct ppu_ordered_work work = {.context = &gzipping,
                                    .item_size = sizeof(struct piece),
                                    .next = take_piece,
                                    .work = deflate_piece,
                                    .commit = append_piece,
                                    .drop = drop_piece};
    ppu_buffer_append(out, header, sizeof header);
    /* Most profiles are one piece, which needs no threads. */
    gzipping.first = read_piece(input);
    ppu_status status = ppu_ordered_run(&work, gzipping.first.is_last ? 1 : jobs, err);
    drop_piece(&gzipping.first);
    PPU_TRY(status);
    put_little_endian(out, gzipping.crc, 4);
    put_little_endian(out, gzipping.size, 4);
    return ppu_buffer_check(out, err);
}

/* A stored deflate block ends on a byte boundary, so the other blocks can follow it as they are
 * (RFC 1951, 3.2.4). */
void ppu_gzip_prepend(struct ppu_bytes gzipped, struct ppu_bytes prefix, struct ppu_buffer *out)
{
    uint64_t trailer = ppu_word_at(gzipped.data + gzipped.size - TRAILER_SIZE);
    uint32_t size = (uint32_t)(trailer >> 32);
    uLong crc =
        crc32_combine(libdeflate_crc32(0, prefix.data, prefix.size), (uint32_t)trailer, size);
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
