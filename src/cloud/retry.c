#include "cloud/retry.h"

#include "base/alloc.h"
#include "net/backoff.h"

#define FIRST_WAIT (250 * PPU_MILLISECOND)
#define LONGEST_WAIT (16 * PPU_SECOND)
/* A per-minute limit needs longer waits, or the attempts would only use it up again. */
#define FIRST_QUOTA_WAIT (2 * PPU_SECOND)
#define LONGEST_QUOTA_WAIT (30 * PPU_SECOND)

enum ppu_retry_verdict ppu_retry_decide(const struct ppu_refusal *refusal,
                                        struct ppu_retry_state state, int64_t *wait)
{
    int64_t left = state.retry_for - state.since_first_failure;
    if (state.retry_for && refusal->retry_delay > PPU_MAX(left, 0)) {
        return PPU_RETRY_DELAY_TOO_LONG;
    }
    if (left <= 0) {
        return PPU_RETRY_OUT_OF_TIME;
    }
    int64_t backoff =
        refusal->code == PPU_RPC_RESOURCE_EXHAUSTED && !refusal->retry_delay
            ? ppu_backoff(state.failures, FIRST_QUOTA_WAIT, LONGEST_QUOTA_WAIT, state.random)
            : ppu_backoff(state.failures, FIRST_WAIT, LONGEST_WAIT, state.random);
    *wait = PPU_MAX(PPU_MIN(backoff, left), refusal->retry_delay);
    return PPU_RETRY_AFTER_WAIT;
}
