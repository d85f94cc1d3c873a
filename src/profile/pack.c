/* Feeds the encoder's pieces straight to gzip, so that the uncompressed form of a large profile
 * is never in memory as a whole. */
#include "profile/pack.h"

#include "base/compress.h"
#include "base/decompress.h"
#include "profile/codec.h"

static bool encode_piece(void *encoder, size_t size, struct ppu_buffer *piece)
{
    return ppu_encoder_write(encoder, size, piece);
}

ppu_status ppu_profile_pack(const struct ppu_profile *profile, size_t jobs, struct ppu_buffer *out,
                            struct ppu_error *err)
{
    PPU_AUTO(ppu_encoder_drop) struct ppu_encoder *encoder = NULL;
    PPU_TRY(ppu_encoder_new(profile, &encoder, err));
    out->size = 0;
    return ppu_gzip((struct ppu_gzip_input){encoder, encode_piece}, jobs, out, err);
}

ppu_status ppu_profile_pack_unstamped(const struct ppu_profile *profile, size_t jobs,
                                      struct ppu_buffer *out, struct ppu_error *err)
{
    struct ppu_profile timeless = *profile; /* It only borrows the tables. */
    timeless.time_nanos = 0;
    return ppu_profile_pack(&timeless, jobs, out, err);
}

ppu_status ppu_packed_stamp(struct ppu_bytes packed, int64_t time_nanos, struct ppu_buffer *out,
                            struct ppu_error *err)
{
    PPU_AUTO_BUFFER field = {0};
    ppu_pprof_encode_time(time_nanos, &field);
    PPU_TRY(ppu_buffer_check(&field, err));
    ppu_gzip_prepend(packed, ppu_buffer_bytes(&field), out);
    return ppu_buffer_check(out, err);
}

ppu_status ppu_profile_unpack(struct ppu_bytes packed, size_t limit, struct ppu_profile **profile,
                              struct ppu_error *err)
{
    if (!ppu_bytes_starts(packed, "\x1f\x8b")) {
        return ppu_fail(err, PPU_BAD_PROFILE, NULL, "the bytes are not gzipped");
    }
    PPU_AUTO_BUFFER raw = {0};
    PPU_TRY(ppu_decompress(packed, limit, &raw, NULL, NULL, err));
    PPU_AUTO_PROFILE *unpacked = ppu_profile_new();
    if (!unpacked) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(ppu_pprof_decode(ppu_buffer_bytes(&raw), unpacked, NULL, err));
    *profile = PPU_TAKE(unpacked);
    return PPU_OK;
}
