/* When to try a failed call again. It reads no clock and does not wait. */
#ifndef PPU_CLOUD_RETRY_H
#define PPU_CLOUD_RETRY_H

#include "cloud/refusal.h"

#include <stdint.h>

/* A call whose failures so far were all retryable. Times are nanoseconds. */
struct ppu_retry_state {
    unsigned failures;
    int64_t since_first_failure;
    int64_t retry_for;
    uint64_t random; /* 0 gives the longest wait. */
};

enum ppu_retry_verdict {
    PPU_RETRY_AFTER_WAIT,
    PPU_RETRY_OUT_OF_TIME,
    PPU_RETRY_DELAY_TOO_LONG, /* The server asks for more time than is left. */
};

/* `*wait` is set for PPU_RETRY_AFTER_WAIT. */
enum ppu_retry_verdict ppu_retry_decide(const struct ppu_refusal *refusal,
                                        struct ppu_retry_state state, int64_t *wait);

#endif
