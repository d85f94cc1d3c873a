/* The hand-written pprof codec, against protobuf-c's. */
#include "profile/codec.h"
#include "profile/wire.h"
#include "random_profile.h"

#include <pprof_peer.pb-c.h>

static struct ppu_profile *decode(struct ppu_bytes bytes)
{
    struct ppu_error err;
    struct ppu_profile *profile = ppu_profile_new();
    assert_true(ppu_pprof_recognizes(bytes));
    assert_ok(ppu_pprof_decode(bytes, profile, NULL, &err), err);
    return profile;
}

static void assert_same_frames(const struct ppu_profile *ours, const Peer__Profile *theirs)
{
    assert_int_equal(ours->locations.count - 1, theirs->n_location);
    for (uint32_t id = 1; id < ours->locations.count; id++) {
        const Peer__Location *location = theirs->location[id - 1];
        assert_int_equal(ours->locations.items[id].address, location->address);
        assert_int_equal(ours->locations.items[id].mapping, location->mapping_id);
        assert_int_equal(ours->locations.items[id].is_folded, location->is_folded);
        assert_int_equal(ours->locations.items[id].line_count, location->n_line);
        for (size_t i = 0; i < location->n_line; i++) {
            struct ppu_line line = ppu_location_lines(ours, id)[i];
            const Peer__Function *function = theirs->function[location->line[i]->function_id - 1];
            struct ppu_function known = ours->functions.items[line.function];
            assert_int_equal(line.line, location->line[i]->line);
            assert_int_equal(line.column, location->line[i]->column);
            assert_int_equal(known.start_line, function->start_line);
            assert_string_equal(ppu_profile_text(ours, known.name),
                                theirs->string_table[function->name]);
            assert_string_equal(ppu_profile_text(ours, known.file),
                                theirs->string_table[function->filename]);
        }
    }
}

static void assert_same_decoding(const struct ppu_profile *ours, const Peer__Profile *theirs)
{
    assert_same_frames(ours, theirs);
    assert_int_equal(ours->time_nanos, theirs->time_nanos);
    assert_int_equal(ours->period, theirs->period);
    assert_int_equal(ours->doc_url, theirs->doc_url);
    assert_int_equal(ours->mappings.items[1].limit, theirs->mapping[0]->memory_limit);
    assert_true(theirs->mapping[0]->has_filenames && !theirs->mapping[0]->has_functions);
    assert_int_equal(ours->samples.count, theirs->n_sample);
    for (size_t i = 0; i < theirs->n_sample; i++) {
        const Peer__Sample *sample = theirs->sample[i];
        assert_memory_equal(ppu_sample_values(ours, i), sample->value, 2 * sizeof(int64_t));
        assert_int_equal(ours->label_sets.items[ours->samples.items[i].label_set].count,
                         sample->n_label);
        assert_int_equal(ours->samples.items[i].depth, sample->n_location_id);
        for (size_t j = 0; j < sample->n_location_id; j++) {
            assert_int_equal(ppu_sample_frames(ours, i)[j], sample->location_id[j]);
        }
    }
}

TEST(a_round_trip_through_either_codec_changes_nothing)
{
    for (uint64_t seed = 0; seed < 30; seed++) {
        struct ppu_error err;
        PPU_AUTO_PROFILE *original = random_profile(seed, 10 * seed);
        PPU_AUTO_BUFFER encoded = {0};
        assert_ok(ppu_pprof_encode(original, &encoded, &err), err);
        PPU_AUTO_PROFILE *ours = decode(ppu_buffer_bytes(&encoded));
        assert_same_samples(original, ours);
        Peer__Profile *theirs =
            peer__profile__unpack(NULL, encoded.size, (const uint8_t *)encoded.data);
        assert_non_null(theirs);
        assert_same_decoding(ours, theirs);

        PPU_AUTO_FREE uint8_t *repacked = malloc(peer__profile__get_packed_size(theirs));
        PPU_AUTO_PROFILE *again = decode(
            (struct ppu_bytes){(const char *)repacked, peer__profile__pack(theirs, repacked)});
        peer__profile__free_unpacked(theirs, NULL);
        PPU_AUTO_BUFFER reencoded = {0};
        assert_ok(ppu_pprof_encode(again, &reencoded, &err), err);
        assert_true(ppu_bytes_equal(ppu_buffer_bytes(&encoded), ppu_buffer_bytes(&reencoded)));
    }
}

TEST(every_cut_of_a_profile_is_refused)
{
    struct ppu_error err;
    PPU_AUTO_PROFILE *original = random_profile(1, 3);
    PPU_AUTO_BUFFER encoded = {0};
    assert_ok(ppu_pprof_encode(original, &encoded, &err), err);
    for (size_t size = 1; size < encoded.size; size += 1 + size / 200) {
        PPU_AUTO_FREE char *exact = malloc(size);
        memcpy(exact, encoded.data, size);
        PPU_AUTO_PROFILE *profile = ppu_profile_new();
        assert_int_equal(ppu_pprof_decode((struct ppu_bytes){exact, size}, profile, NULL, &err),
                         PPU_BAD_PROFILE);
    }
}

TEST(vector_and_portable_varints_agree)
{
    enum { MOST = 40 };
    for (uint64_t round = 0, seed = 0; round < 20000; round++) {
        uint8_t bytes[MOST * WIRE_LONGEST_VARINT + 8];
        memset(bytes, (int)(round & 0xff), sizeof bytes);
        uint64_t values[MOST];
        uint8_t *end = bytes;
        size_t count = next_random(&seed) % MOST;
        size_t small = count;
        for (size_t i = 0; i < count; i++) {
            values[i] = random_width(&seed) >> (round % 8 ? 36 : 30);
            small = values[i] >> 28 ? PPU_MIN(small, i) : small;
            end = ppu_wire_put_varint(end, values[i]);
        }
        struct ppu_wire runs[2] = {{bytes, end}, {bytes, end}};
        uint32_t out[2][sizeof bytes + WIRE_RUN_SLACK];
        assert_int_equal(ppu_wire_small_varints(&runs[0], bytes + sizeof bytes, out[0]), small);
        assert_int_equal(ppu_wire_small_varints_portable(&runs[1], out[1]), small);
        assert_ptr_equal(runs[0].at, runs[1].at);
        for (size_t i = 0; i < small; i++) {
            assert_true(out[0][i] == values[i] && out[1][i] == values[i]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_round_trip_through_either_codec_changes_nothing),
        cmocka_unit_test(every_cut_of_a_profile_is_refused),
        cmocka_unit_test(vector_and_portable_varints_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
