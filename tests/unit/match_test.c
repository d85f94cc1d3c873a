/* Looking entries up ahead of a merge saves time, and changes nothing. */
#include "profile/codec.h"
#include "profile/match.h"
#include "profile/merge.h"
#include "random_profile.h"

enum { INPUTS = 12, DISTINCT_INPUTS = 5, SAMPLES = 400 };

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;

/* Inputs come again, each time with their binary at another address. */
static struct ppu_profile *input_at(size_t position)
{
    struct ppu_profile *input = random_profile(position % DISTINCT_INPUTS, SAMPLES);
    uint64_t shift = position * 4096;
    input->mappings.items[1].start += shift;
    input->mappings.items[1].limit += shift;
    for (size_t id = 1; id < input->locations.count; id++) {
        input->locations.items[id].address += input->locations.items[id].mapping ? shift : 0;
    }
    ppu_profile_forget_indexes(input);
    return input;
}

/* Each input is matched `lead` inputs before its turn, or never if that is 0. */
static void merge_and_encode(size_t lead, struct ppu_buffer *out)
{
    struct ppu_error err;
    struct ppu_profile *inputs[INPUTS];
    PPU_AUTO(ppu_merge_free) struct ppu_merge merge = {0};
    for (size_t i = 0; i < INPUTS; i++) {
        inputs[i] = input_at(i);
    }
    for (size_t i = 0; i < INPUTS; i++) {
        assert_ok(ppu_merge_add(&merge, inputs[i], "input", NULL, &err), err);
        ppu_profile_free(inputs[i]);
        if (lead && i + lead < INPUTS) {
            ppu_profile_match(inputs[i + lead], merge.result, &lock);
        }
    }
    assert_ok(ppu_pprof_encode(merge.result, out, &err), err);
}

TEST(the_result_is_the_same_however_early_inputs_are_matched)
{
    PPU_AUTO_BUFFER unmatched = {0};
    merge_and_encode(0, &unmatched);
    for (size_t lead = 1; lead < INPUTS; lead++) {
        PPU_AUTO_BUFFER matched = {0};
        merge_and_encode(lead, &matched);
        assert_true(ppu_bytes_equal(ppu_buffer_bytes(&matched), ppu_buffer_bytes(&unmatched)));
    }
}

TEST(known_samples_are_found_at_another_load_address)
{
    struct ppu_error err;
    PPU_AUTO(ppu_merge_free) struct ppu_merge merge = {0};
    PPU_AUTO_PROFILE *first = input_at(0);
    PPU_AUTO_PROFILE *again = input_at(DISTINCT_INPUTS);
    assert_ok(ppu_merge_add(&merge, first, "first", NULL, &err), err);
    ppu_profile_match(again, merge.result, &lock);
    size_t found = 0;
    for (size_t i = 0; i < again->samples.count; i++) {
        found += again->match->samples[i] != PPU_UNMATCHED;
    }
    /* Two entries with one hash can hide each other. */
    assert_in_range(found, merge.result->samples.count * 9 / 10, merge.result->samples.count);
}

TEST(a_match_with_another_profile_is_not_used)
{
    struct ppu_error err;
    PPU_AUTO(ppu_merge_free) struct ppu_merge merge = {0};
    PPU_AUTO_PROFILE *input = random_profile(1, SAMPLES);
    PPU_AUTO_PROFILE *twin = random_profile(1, SAMPLES);
    ppu_profile_match(input, twin, &lock);
    assert_ok(ppu_merge_add(&merge, input, "input", NULL, &err), err);
    assert_same_samples(merge.result, twin);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_result_is_the_same_however_early_inputs_are_matched),
        cmocka_unit_test(known_samples_are_found_at_another_load_address),
        cmocka_unit_test(a_match_with_another_profile_is_not_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
