#include "base/cancel.h"

#include "base/clock.h"

#include <signal.h>
#include <time.h>

/* Any other reason is a signal's number. */
enum { LIVE = 0, NO_SIGNAL = -1 };

void ppu_cancel_request(struct ppu_cancel *cancel, int signal_number)
{
    atomic_store(&cancel->reason, signal_number ? signal_number : NO_SIGNAL);
}

/* The eldest token's reason wins, since a signal explains why its children were cancelled. */
static int reason_of(const struct ppu_cancel *cancel)
{
    int reason = LIVE;
    for (; cancel; cancel = cancel->parent) {
        int own = atomic_load(&cancel->reason);
        reason = own == LIVE ? reason : own;
    }
    return reason;
}

bool ppu_cancel_requested(const struct ppu_cancel *cancel)
{
    return reason_of(cancel) != LIVE;
}

ppu_status ppu_cancel_check(const struct ppu_cancel *cancel, struct ppu_error *err)
{
    int reason = reason_of(cancel);
    if (reason == LIVE) {
        return PPU_OK;
    }
    return ppu_fail(err, PPU_INTERRUPTED, NULL, "stopped%s",
                    reason == SIGINT      ? " by SIGINT"
                    : reason == SIGTERM   ? " by SIGTERM"
                    : reason == NO_SIGNAL ? ""
                                          : " by a signal");
}

bool ppu_sleep(const struct ppu_cancel *cancel, int64_t nanos)
{
    /* In slices, because the signal may go to another thread. */
    const int64_t slice = 50 * PPU_MILLISECOND;
    int64_t end = ppu_clock_steady() + nanos;
    for (int64_t left = nanos; left > 0 && !ppu_cancel_requested(cancel);
         left = end - ppu_clock_steady()) {
        nanosleep(&(struct timespec){.tv_nsec = left < slice ? left : slice}, NULL);
    }
    return !ppu_cancel_requested(cancel);
}
