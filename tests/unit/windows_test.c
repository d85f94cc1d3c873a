#include "scratch.h"

#include "prepare/prepare.h"

/* Each input is known by its time in minutes, and its weight. */
static const int64_t inputs[][2] = {{59, 30}, {1, 10}, {60, 50}, {30, 100}, {200, 55}};

struct outcome {
    char text[256];              /* "MINUTE=WEIGHT/INPUTS " for each profile. */
    struct ppu_digest delivered; /* The one input that the history has. */
};

static ppu_status describe(void *context, struct ppu_finished *finished, struct ppu_error *err)
{
    (void)err;
    char *text = ((struct outcome *)context)->text;
    snprintf(text + strlen(text), 32, "%lld=%.0Lf/%zu ",
             (long long)(finished->profile->time_nanos / PPU_MINUTE),
             ppu_column_amount(finished->profile, 0), finished->inputs.count);
    return PPU_OK;
}

static uint64_t earlier_delivery(void *context, const struct ppu_series *series,
                                 const struct ppu_input_id *input)
{
    (void)series;
    return memcmp(&input->digest, &((struct outcome *)context)->delivered, sizeof input->digest) ==
           0;
}

/* `delivered` names an input that an earlier run sent, unless it is NULL. */
static void check(struct ppu_merge_options merging, const char *delivered, const char *expected)
{
    struct outcome outcome = {.text = ""};
    struct ppu_error err;
    for (size_t i = 0; i < PPU_COUNT(inputs); i++) {
        write_profile((char[]){(char)('a' + i), '\0'}, "delay", inputs[i][0] * PPU_MINUTE,
                      inputs[i][1]);
    }
    if (delivered) {
        PPU_AUTO_BUFFER bytes = {0};
        assert_ok(ppu_file_read(delivered, SIZE_MAX, &bytes, NULL, &err), err);
        assert_ok(ppu_digest_extend(&outcome.delivered, ppu_buffer_bytes(&bytes), &err), err);
    }
    struct ppu_prepare_options options = {.fetch.max_size = 4096, .merging = merging, .jobs = 2};
    struct ppu_sources sources = {.names = {(char *[]){(char[]){"."}}, 1, 1}};
    struct ppu_receiver receiver = {&outcome, .commit = describe,
                                    .earlier_delivery = earlier_delivery};
    PPU_AUTO(ppu_intake_free) struct ppu_intake intake = {0};
    assert_ok(ppu_prepare(&options, &(struct ppu_prepare_job){.sources = &sources}, &receiver,
                          &(struct ppu_observer){0}, &intake, &err),
              err);
    assert_string_equal(outcome.text, expected);
}

static struct ppu_merge_options hourly(enum ppu_aggregate aggregate)
{
    return (struct ppu_merge_options){true, PPU_HOUR, aggregate};
}

TEST(a_window_ends_before_the_next_multiple_of_its_length)
{
    check(hourly(PPU_AGGREGATE_USUAL), NULL, "1=140/3 60=50/1 200=55/1 ");
}

TEST(the_inputs_that_lose_still_count_as_dealt_with)
{
    check(hourly(PPU_AGGREGATE_LAST), NULL, "59=30/3 60=50/1 200=55/1 ");
    check(hourly(PPU_AGGREGATE_PEAK), NULL, "30=100/3 60=50/1 200=55/1 ");
}

TEST(a_difference_crosses_windows_and_restarts)
{
    check(hourly(PPU_AGGREGATE_DELTA), NULL, "30=120/4 60=20/2 200=5/2 ");
}

TEST(a_sum_keeps_what_was_delivered_apart)
{
    check(hourly(PPU_AGGREGATE_SUM), "d", "1=40/2 30=100/1 60=50/1 200=55/1 ");
}

TEST(a_mean_takes_no_more_once_it_was_delivered)
{
    check(hourly(PPU_AGGREGATE_MEAN), "d", "30=100/1 60=50/1 200=55/1 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(a_window_ends_before_the_next_multiple_of_its_length),
        IN_SCRATCH(the_inputs_that_lose_still_count_as_dealt_with),
        IN_SCRATCH(a_difference_crosses_windows_and_restarts),
        IN_SCRATCH(a_sum_keeps_what_was_delivered_apart),
        IN_SCRATCH(a_mean_takes_no_more_once_it_was_delivered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
