/* What is retried, and after how long. */
#include "check.h"

#include "base/clock.h"
#include "cloud/retry.h"

static int64_t wait_after(struct ppu_refusal refusal, struct ppu_retry_state state)
{
    int64_t wait = -1;
    assert_int_equal(ppu_retry_decide(&refusal, state, &wait), PPU_RETRY_AFTER_WAIT);
    return wait / PPU_MILLISECOND;
}

TEST(waits_double_up_to_a_limit)
{
    static const int64_t usual[] = {250, 500, 1000, 2000, 4000, 8000, 16000, 16000};
    static const int64_t for_quota[] = {2000, 4000, 8000, 16000, 30000, 30000, 30000, 30000};
    for (unsigned i = 0; i < PPU_COUNT(usual); i++) {
        struct ppu_retry_state now = {.failures = i + 1, .retry_for = PPU_HOUR};
        assert_int_equal(wait_after((struct ppu_refusal){.code = PPU_RPC_UNAVAILABLE}, now),
                         usual[i]);
        assert_int_equal(wait_after((struct ppu_refusal){.code = PPU_RPC_RESOURCE_EXHAUSTED}, now),
                         for_quota[i]);
    }
}

TEST(chance_takes_off_a_quarter_at_most)
{
    struct ppu_retry_state now = {
        .failures = UINT32_MAX, .retry_for = PPU_HOUR, .random = 4 * PPU_SECOND};
    assert_int_equal(wait_after((struct ppu_refusal){0}, now), 12000);
    now.random++;
    assert_int_equal(wait_after((struct ppu_refusal){0}, now), 16000);
}

TEST(retry_for_cuts_the_last_wait_and_then_ends)
{
    struct ppu_refusal refusal = {.code = PPU_RPC_UNAVAILABLE};
    struct ppu_retry_state now = {
        .failures = 9, .since_first_failure = 59 * PPU_SECOND, .retry_for = PPU_MINUTE};
    assert_int_equal(wait_after(refusal, now), 1000);
    now.since_first_failure = PPU_MINUTE;
    assert_int_equal(ppu_retry_decide(&refusal, now, &(int64_t){0}), PPU_RETRY_OUT_OF_TIME);
}

TEST(the_delay_of_the_server_is_kept_or_refused)
{
    struct ppu_refusal refusal = {.code = PPU_RPC_RESOURCE_EXHAUSTED, .retry_delay = PPU_SECOND};
    struct ppu_retry_state now = {.failures = 1, .retry_for = PPU_SECOND};
    assert_int_equal(wait_after(refusal, now), 1000);
    now.retry_for--;
    assert_int_equal(ppu_retry_decide(&refusal, now, &(int64_t){0}), PPU_RETRY_DELAY_TOO_LONG);
    now.retry_for = 0;
    assert_int_equal(ppu_retry_decide(&refusal, now, &(int64_t){0}), PPU_RETRY_OUT_OF_TIME);
}

TEST(which_refusals_are_retried)
{
    static const struct {
        int code;
        ppu_status status;
        const char *words;
    } cases[] = {
        {PPU_RPC_CANCELLED, PPU_TRANSIENT, "CANCELLED"},
        {PPU_RPC_INTERNAL, PPU_TRANSIENT, "Received RST_STREAM with error code 2"},
        {PPU_RPC_INTERNAL, PPU_REFUSED, "a bug"},
        {PPU_RPC_UNAVAILABLE, PPU_TRANSIENT, "Ssl handshake failed: tlsv1 alert internal error"},
        {PPU_RPC_UNAVAILABLE, PPU_TRANSIENT, "the certificate store is restarting"},
        {PPU_RPC_UNAVAILABLE, PPU_REFUSED, "Ssl handshake failed: CERTIFICATE_VERIFY_FAILED"},
        {PPU_RPC_RESOURCE_EXHAUSTED, PPU_TRANSIENT, "requests per minute"},
        {PPU_RPC_RESOURCE_EXHAUSTED, PPU_REFUSED, "requests per day"},
        {PPU_RPC_ALREADY_EXISTS, PPU_REFUSED, ""},
    };
    const struct ppu_caller caller = {"", "", "", "", "", false, false};
    for (size_t i = 0; i < PPU_COUNT(cases); i++) {
        struct ppu_refusal refusal = {0};
        struct ppu_error err;
        ppu_refusal_set(&refusal, cases[i].code, ppu_bytes_of(cases[i].words));
        if (ppu_refusal_explain(&refusal, &caller, &err) != cases[i].status) {
            fail_msg("%s", err.message);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waits_double_up_to_a_limit),
        cmocka_unit_test(chance_takes_off_a_quarter_at_most),
        cmocka_unit_test(retry_for_cuts_the_last_wait_and_then_ends),
        cmocka_unit_test(the_delay_of_the_server_is_kept_or_refused),
        cmocka_unit_test(which_refusals_are_retried),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
