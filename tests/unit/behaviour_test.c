/* Whether runs show a command to do fixed work, or to stop by the clock. */
#include "check.h"

#include "against/behaviour.h"
#include "base/clock.h"
#include "harness/measurement.h"

struct run {
    int64_t wall_millis, cpu_millis;
};

static struct ppu_profile *profile_of(struct run run)
{
    struct ppu_error err;
    struct ppu_profile *profile = ppu_profile_new();
    assert_non_null(profile);
    profile->duration_nanos = run.wall_millis * PPU_MILLISECOND;
    struct ppu_measurement measurement = {.cpu_nanos = run.cpu_millis * PPU_MILLISECOND};
    assert_ok(ppu_measurement_write(&measurement, profile, &err), err);
    return profile;
}

static void add_pair(struct ppu_behaviour *behaviour, struct run before, struct run after)
{
    struct ppu_error err;
    PPU_AUTO_PROFILE *first = profile_of(before);
    PPU_AUTO_PROFILE *second = profile_of(after);
    assert_ok(
        ppu_behaviour_add_pair(behaviour, (const struct ppu_profile *[]){first, second}, &err),
        err);
}

TEST(half_a_core_halves_the_cpu_time_of_a_timed_command)
{
    struct ppu_behaviour behaviour = {0};
    add_pair(&behaviour, (struct run){1500, 1490}, (struct run){1510, 1500});
    add_pair(&behaviour, (struct run){1505, 750}, (struct run){1500, 745});
    assert_true(behaviour.stops_by_clock);
    assert_false(behaviour.has_fixed_work);
}

TEST(half_a_core_doubles_the_elapsed_time_of_fixed_work)
{
    struct ppu_behaviour behaviour = {0};
    add_pair(&behaviour, (struct run){500, 495}, (struct run){500, 490});
    add_pair(&behaviour, (struct run){1000, 500}, (struct run){1000, 495});
    assert_false(behaviour.stops_by_clock);
    assert_true(behaviour.has_fixed_work);
}

/* Here other jobs took half of the core even in the first pair, and moved the CPU time. */
TEST(sides_that_end_at_different_times_are_not_timed)
{
    struct ppu_behaviour behaviour = {0};
    add_pair(&behaviour, (struct run){500, 280}, (struct run){720, 500});
    add_pair(&behaviour, (struct run){490, 240}, (struct run){700, 430});
    assert_false(behaviour.stops_by_clock);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(half_a_core_halves_the_cpu_time_of_a_timed_command),
        cmocka_unit_test(half_a_core_doubles_the_elapsed_time_of_fixed_work),
        cmocka_unit_test(sides_that_end_at_different_times_are_not_timed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
