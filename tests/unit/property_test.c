/* What must hold for every profile. */
#include "profile/columns.h"
#include "profile/combine.h"
#include "profile/merge.h"
#include "profile/pack.h"
#include "profile/subtract.h"
#include "random_profile.h"

enum { SEEDS = 12, INPUTS = 5 };

static int64_t total(const struct ppu_profile *profile, size_t column)
{
    int64_t sum = 0;
    assert_true(ppu_column_total(profile, column, &sum));
    return sum;
}

/* Merges the same inputs in an order that `stride` picks. */
static struct ppu_profile *merged(uint64_t seed, size_t stride, int64_t *sum_of_totals)
{
    struct ppu_error err;
    PPU_AUTO(ppu_merge_free) struct ppu_merge merge = {0};
    *sum_of_totals = 0;
    for (size_t i = 0; i < INPUTS; i++) {
        size_t which = (i + 1) * stride % INPUTS;
        PPU_AUTO_PROFILE *input = random_profile(seed * INPUTS + which, 60 * which);
        *sum_of_totals += total(input, 1);
        assert_ok(ppu_merge_add(&merge, input, "input", NULL, &err), err);
    }
    return PPU_TAKE(merge.result);
}

TEST(merging_keeps_totals_and_ignores_order)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        int64_t expected;
        PPU_AUTO_PROFILE *one_way = merged(seed, 1, &expected);
        PPU_AUTO_PROFILE *other_way = merged(seed, 2 + seed % 3, &expected);
        assert_same_samples(one_way, other_way);
        assert_int_equal(total(one_way, 1), expected);
        assert_int_equal(one_way->time_nanos, other_way->time_nanos);
    }
}

TEST(compacting_in_place_equals_copying)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct ppu_error err;
        PPU_AUTO_PROFILE *profile = random_profile(seed, 500);
        for (size_t i = 0; i < profile->samples.count; i++) {
            profile->samples.items[i].label_set = 0;
        }
        PPU_AUTO_PROFILE *copy = NULL;
        size_t before = profile->samples.count;
        assert_ok(ppu_profile_copy(profile, &copy, &err), err);
        assert_ok(ppu_profile_compact(&profile, &err), err);
        assert_true(profile->samples.count < before);
        assert_same_samples(profile, copy);
    }
}

TEST(a_profile_minus_itself_is_empty)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct ppu_error err;
        PPU_AUTO_PROFILE *profile = random_profile(seed, 200);
        PPU_AUTO_PROFILE *difference = NULL;
        struct ppu_subtraction how = {.name = "a", .base_name = "a", .normalize = seed % 2};
        assert_ok(ppu_profile_subtract(profile, profile, &how, &difference, NULL, &err), err);
        assert_int_equal(difference->samples.count, 0);
    }
}

TEST(fitting_and_stamping_keep_totals_within_the_limit)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct ppu_error err;
        PPU_AUTO_PROFILE *profile = random_profile(seed, 400);
        profile->time_nanos = 0;
        int64_t totals[] = {total(profile, 0), total(profile, 1)};
        size_t limit = 400 + 250 * seed * seed;
        PPU_AUTO_BUFFER packed = {0};
        PPU_AUTO_BUFFER stamped = {0};
        struct ppu_fit_options options = {.limit = limit, .column = 1};
        assert_ok(ppu_profile_fit(&profile, &options, &packed, NULL, &err), err);
        assert_ok(ppu_packed_stamp(ppu_buffer_bytes(&packed), INT64_MAX, &stamped, &err), err);
        assert_true(stamped.size <= limit + PPU_STAMP_SIZE);
        PPU_AUTO_PROFILE *arrived = NULL;
        assert_ok(ppu_profile_unpack(ppu_buffer_bytes(&stamped), SIZE_MAX, &arrived, &err), err);
        assert_int_equal(arrived->time_nanos, INT64_MAX);
        assert_int_equal(total(arrived, 0), totals[0]);
        assert_int_equal(total(arrived, 1), totals[1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merging_keeps_totals_and_ignores_order),
        cmocka_unit_test(compacting_in_place_equals_copying),
        cmocka_unit_test(a_profile_minus_itself_is_empty),
        cmocka_unit_test(fitting_and_stamping_keep_totals_within_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
