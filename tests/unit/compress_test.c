/* Pieces that are compressed apart make one gzip member. */
#include "base/compress.h"
#include "base/decompress.h"
#include "random_profile.h"

enum { LONGEST_PIECE = 200 * 1000 };

struct pieces {
    uint64_t seed;
    size_t left;
    struct ppu_buffer whole;
};

/* Small alphabets give coded blocks, and the full one stored blocks. */
static bool read_piece(void *context, size_t wanted, struct ppu_buffer *piece)
{
    (void)wanted;
    struct pieces *pieces = context;
    size_t size = 1 + next_random(&pieces->seed) % (pieces->left % 8 ? 300 : LONGEST_PIECE);
    uint64_t alphabet = UINT64_C(1) << next_random(&pieces->seed) % 9;
    while (piece->size < size) {
        ppu_buffer_putc(piece, (char)(next_random(&pieces->seed) % alphabet));
    }
    ppu_buffer_add(&pieces->whole, ppu_buffer_bytes(piece));
    return --pieces->left > 0;
}

static void gzip_and_check(size_t count, size_t jobs, struct ppu_buffer *gzipped)
{
    struct ppu_error err;
    struct pieces pieces = {.seed = count, .left = count};
    struct ppu_members members = {0};
    PPU_AUTO_BUFFER inflated = {0};
    assert_ok(ppu_gzip((struct ppu_gzip_input){&pieces, read_piece}, jobs, gzipped, &err), err);
    assert_ok(ppu_decompress(ppu_buffer_bytes(gzipped), SIZE_MAX, &inflated, &members, NULL, &err),
              err);
    assert_int_equal(members.count, 1);
    assert_true(ppu_bytes_equal(ppu_buffer_bytes(&inflated), ppu_buffer_bytes(&pieces.whole)));
    ppu_buffer_free(&pieces.whole);
    free(members.items);
}

TEST(pieces_join_at_any_bit_and_on_any_number_of_threads)
{
    static const size_t counts[] = {1, 2, 3, 300};
    for (size_t i = 0; i < PPU_COUNT(counts); i++) {
        PPU_AUTO_BUFFER alone = {0};
        PPU_AUTO_BUFFER shared = {0};
        gzip_and_check(counts[i], 1, &alone);
        gzip_and_check(counts[i], 5, &shared);
        assert_true(ppu_bytes_equal(ppu_buffer_bytes(&alone), ppu_buffer_bytes(&shared)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_join_at_any_bit_and_on_any_number_of_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
