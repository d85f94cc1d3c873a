/* Repeats a round. Rounds start at whole multiples of -every after the first, so they do not drift.
 * Each has a fresh report, so that memory does not grow. */
#include "command/rounds.h"

ppu_status ppu_repeat(const struct ppu_repeat_options *repeat, ppu_round *round, void *context,
                      struct ppu_report *report, struct ppu_error *err)
{
    bool is_last = false;
    if (!repeat->every) {
        return round(context, &is_last, err);
    }
    const struct ppu_observer *outer = report->outer;
    int64_t start = ppu_clock_steady();
    for (int64_t due = 0;;) {
        ppu_status status = round(context, &is_last, err);
        if (status != PPU_OK && ppu_cancel_requested(outer->cancel)) {
            ppu_say(&outer->notes, "Stopped within a round: %s", err->message);
            return PPU_OK;
        }
        repeat->tell(repeat->context, status, err);
        ppu_report_free(report);
        ppu_report_init(report, outer);
        /* A late round starts at once, but there is no burst to catch up. */
        int64_t elapsed = ppu_clock_steady() - start;
        due = PPU_MAX(due + repeat->every, elapsed - elapsed % repeat->every);
        if (is_last || (repeat->total && due >= repeat->total) ||
            !ppu_sleep(outer->cancel, PPU_MAX(due - elapsed, 0))) {
            return PPU_OK;
        }
    }
}
