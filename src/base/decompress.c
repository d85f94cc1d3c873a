#include "base/decompress.h"

#include "base/word.h"

#include <libdeflate.h>
#include <lz4frame.h>
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
    CHUNK = 256 * 1024,
    /* Past this, a stream is measured before it is kept, so that a bomb costs little memory. */
    MOST_KEPT_UNMEASURED = 32 * 1024 * 1024,
    MOST_BELIEVED_RATIO = 64,
};

struct codec;

struct ppu_inflater {
    const struct codec *codec;
    z_stream gzip;
    uint32_t gzip_crc;  /* Of the member's output so far. */
    uint64_t gzip_tail; /* The last eight bytes of input, which end as the trailer. */
    ZSTD_DStream *zstd;
    LZ4F_dctx *lz4;
    bool within_member;
    size_t consumed;
};

/* On entry the sizes are what is available, and on return what was used. */
struct step {
    const char *input;
    size_t input_size;
    char *output;
    size_t output_size;
    bool member_ended;
};

struct codec {
    const char *name;
    bool (*open)(struct ppu_inflater *inflater);
    /* Returns the library's words for what is wrong, or NULL. */
    const char *(*advance)(struct ppu_inflater *inflater, struct step *step);
};

/* zlib's own checksum would take a tenth of its time, so libdeflate's is used (bench/jfr.py). */
static bool open_gzip(struct ppu_inflater *inflater)
{
    return inflateInit2(&inflater->gzip, 16 + MAX_WBITS) == Z_OK &&
           inflateValidate(&inflater->gzip, 0) == Z_OK;
}

/* A member ends with the CRC-32 and the size of its output, in little-endian (RFC 1952, 2.3). */
static bool keeps_checksum(struct ppu_inflater *inflater, const struct step *step)
{
    inflater->gzip_crc = libdeflate_crc32(inflater->gzip_crc, step->output, step->output_size);
    for (size_t i = step->input_size - PPU_MIN(step->input_size, sizeof inflater->gzip_tail);
         i < step->input_size; i++) {
        inflater->gzip_tail = inflater->gzip_tail >> 8 | (uint64_t)(uint8_t)step->input[i] << 56;
    }
    return !step->member_ended ||
           inflater->gzip_tail == ((uint64_t)inflater->gzip.total_out << 32 | inflater->gzip_crc);
}

static const char *advance_gzip(struct ppu_inflater *inflater, struct step *step)
{
    z_stream *stream = &inflater->gzip;
    stream->next_in = (const Bytef *)step->input;
    stream->avail_in = (uInt)PPU_MIN(step->input_size, (size_t)INT32_MAX);
    stream->next_out = (Bytef *)step->output;
    stream->avail_out = (uInt)PPU_MIN(step->output_size, (size_t)INT32_MAX);
    int result = inflate(stream, Z_NO_FLUSH);
    step->input_size = (size_t)((const char *)stream->next_in - step->input);
    step->output_size = (size_t)((char *)stream->next_out - step->output);
    step->member_ended = result == Z_STREAM_END;
    if (!keeps_checksum(inflater, step)) {
        return "incorrect data check";
    }
    if (step->member_ended) {
        inflater->gzip_crc = 0;
        result = inflateReset(stream);
    }
    return result == Z_OK || result == Z_BUF_ERROR ? NULL : stream->msg ? stream->msg : "bad data";
}

static bool open_zstd(struct ppu_inflater *inflater)
{
    inflater->zstd = ZSTD_createDStream();
    return inflater->zstd != NULL;
}

static const char *advance_zstd(struct ppu_inflater *inflater, struct step *step)
{
    ZSTD_inBuffer in = {step->input, step->input_size, 0};
    ZSTD_outBuffer out = {step->output, step->output_size, 0};
    size_t result = ZSTD_decompressStream(inflater->zstd, &out, &in);
    step->input_size = in.pos;
    step->output_size = out.pos;
    step->member_ended = result == 0;
    return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

static bool open_lz4(struct ppu_inflater *inflater)
{
    return !LZ4F_isError(LZ4F_createDecompressionContext(&inflater->lz4, LZ4F_VERSION));
}

static const char *advance_lz4(struct ppu_inflater *inflater, struct step *step)
{
    size_t result = LZ4F_decompress(inflater->lz4, step->output, &step->output_size, step->input,
                                    &step->input_size, NULL);
    step->member_ended = result == 0;
    return LZ4F_isError(result) ? LZ4F_getErrorName(result) : NULL;
}

static const struct codec gzip_codec = {"gzip", open_gzip, advance_gzip};
static const struct codec zstd_codec = {"zstd", open_zstd, advance_zstd};
static const struct codec lz4_codec = {"LZ4", open_lz4, advance_lz4};

static const struct codec *codec_of(struct ppu_bytes start)
{
    /* pzstd begins with a skippable frame. */
    bool zstd = ppu_bytes_starts(start, "\x28\xb5\x2f\xfd") || ppu_bytes_starts(start, "P*M\x18");
    return ppu_bytes_starts(start, "\x1f\x8b")           ? &gzip_codec
           : zstd                                        ? &zstd_codec
           : ppu_bytes_starts(start, "\x04\x22\x4d\x18") ? &lz4_codec
                                                         : NULL;
}

const char *ppu_compression_of(struct ppu_bytes start)
{
    const struct codec *codec = codec_of(start);
    return codec ? codec->name : NULL;
}

void ppu_inflater_free(struct ppu_inflater *inflater)
{
    if (inflater) {
        inflateEnd(&inflater->gzip);
        ZSTD_freeDStream(inflater->zstd);
        LZ4F_freeDecompressionContext(inflater->lz4);
        free(inflater);
    }
}

static void drop_inflater(struct ppu_inflater **inflater)
{
    ppu_inflater_free(*inflater);
}

struct ppu_inflater *ppu_inflater_new(struct ppu_bytes start)
{
    PPU_AUTO(drop_inflater) struct ppu_inflater *inflater = ppu_calloc(1, sizeof *inflater);
    if (!inflater) {
        return NULL;
    }
    inflater->codec = codec_of(start);
    return inflater->codec && inflater->codec->open(inflater) ? PPU_TAKE(inflater) : NULL;
}

static struct ppu_bytes skip_padding(struct ppu_bytes bytes)
{
    size_t size = 0;
    while (size < bytes.size && (!bytes.data[size] || ppu_is_space(bytes.data[size]))) {
        size++;
    }
    return ppu_bytes_skip(bytes, size);
}

ppu_status ppu_inflater_step(struct ppu_inflater *inflater, struct ppu_bytes *input,
                             struct ppu_buffer *out, struct ppu_error *err)
{
    if (!inflater->within_member) {
        inflater->consumed += input->size - skip_padding(*input).size;
        *input = skip_padding(*input);
        if (input->size == 0) {
            return PPU_OK;
        }
    }
    struct step step = {input->data, input->size, out->data + out->size, out->capacity - out->size,
                        false};
    const char *problem = inflater->codec->advance(inflater, &step);
    inflater->consumed += step.input_size;
    if (problem) {
        return ppu_fail(err, PPU_BAD_PROFILE,
                        "the file was damaged after it was written; copy it again, as binary",
                        "the %s stream is corrupt after %zu bytes (%s)", inflater->codec->name,
                        inflater->consumed, problem);
    }
    *input = ppu_bytes_skip(*input, step.input_size);
    out->size += step.output_size;
    inflater->within_member = !step.member_ended;
    return PPU_OK;
}

ppu_status ppu_inflater_finish(const struct ppu_inflater *inflater, struct ppu_error *err)
{
    if (!inflater->within_member) {
        return PPU_OK;
    }
    return ppu_fail(err, PPU_BAD_PROFILE,
                    "the profiler was probably not stopped before the program exited",
                    "truncated: the %s stream ends early, after %zu bytes", inflater->codec->name,
                    inflater->consumed);
}

ppu_status ppu_unpacks_past_limit(size_t limit, struct ppu_error *err)
{
    return ppu_fail(err, PPU_LIMIT, "if it really is a profile, raise -max_input_size",
                    "it unpacks to more than the limit of %zu bytes", limit);
}

/* Keeps the output only while it is within `most_kept`, but always measures it. */
static ppu_status stream_through(struct ppu_bytes input, size_t limit, size_t most_kept,
                                 struct ppu_buffer *out, struct ppu_members *members, size_t *total,
                                 const struct ppu_cancel *cancel, struct ppu_error *err)
{
    PPU_AUTO(drop_inflater) struct ppu_inflater *inflater = ppu_inflater_new(input);
    *total = 0;
    for (bool moved = true; moved;) {
        if (*total > most_kept) {
            out->size = 0;
        }
        if (!inflater || !ppu_buffer_reserve(out, out->capacity > out->size ? 1 : CHUNK)) {
            return ppu_out_of_memory(err);
        }
        size_t size_before = out->size;
        size_t left_before = input.size;
        PPU_TRY(ppu_cancel_check(cancel, err));
        PPU_TRY(ppu_inflater_step(inflater, &input, out, err));
        *total += out->size - size_before;
        moved = out->size > size_before || input.size < left_before;
        if (*total > limit) {
            return ppu_unpacks_past_limit(limit, err);
        }
        bool ends_member = members && !inflater->within_member &&
                           *total > (members->count ? members->items[members->count - 1] : 0);
        if (ends_member && !PPU_PUSH(*members, *total)) {
            return ppu_out_of_memory(err);
        }
    }
    return ppu_inflater_finish(inflater, err);
}

/* libdeflate is twice as fast as zlib, but must know the size. One gzip member ends with it. */
static bool inflate_at_once(struct ppu_bytes input, size_t limit, struct ppu_buffer *out)
{
    if (codec_of(input) != &gzip_codec || input.size < 18) {
        return false;
    }
    size_t size = ppu_word_at(input.data + input.size - 8) >> 32;
    if (size > limit || size / MOST_BELIEVED_RATIO > input.size || !ppu_buffer_reserve(out, size)) {
        return false;
    }
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    size_t used = 0;
    bool whole = decompressor &&
                 libdeflate_gzip_decompress_ex(decompressor, input.data, input.size, out->data,
                                               size, &used, NULL) == LIBDEFLATE_SUCCESS &&
                 used == input.size;
    libdeflate_free_decompressor(decompressor);
    out->size = whole ? size : 0;
    return whole;
}

ppu_status ppu_decompress(struct ppu_bytes input, size_t limit, struct ppu_buffer *out,
                          struct ppu_members *members, const struct ppu_cancel *cancel,
                          struct ppu_error *err)
{
    if (inflate_at_once(input, limit, out)) {
        return !members || PPU_PUSH(*members, out->size) ? PPU_OK : ppu_out_of_memory(err);
    }
    size_t total = 0;
    PPU_TRY(stream_through(input, limit, MOST_KEPT_UNMEASURED, out, members, &total, cancel, err));
    if (out->size == total) {
        return PPU_OK;
    }
    ppu_buffer_free(out);
    if (!ppu_buffer_reserve(out, total + 1)) {
        return ppu_out_of_memory(err);
    }
    return stream_through(input, limit, SIZE_MAX, out, NULL, &total, cancel, err);
}
