/* Whether a recording's profile holds what the command did. */
#include "base/clock.h"
#include "capture/recorder.h"
#include "profile/columns.h"

enum { SHALLOW = 2, ROUNDING_PERIODS = 2 };

bool ppu_recording_was_idle(const struct ppu_recording *recording)
{
    return recording->outcome.cpu_nanos < ROUNDING_PERIODS * PPU_SECOND / (int64_t)recording->hz;
}

ppu_status ppu_recording_refuse_empty(const struct ppu_recording *recording, bool is_filtered,
                                      struct ppu_error *err)
{
    int64_t used = recording->outcome.cpu_nanos;
    bool was_brief = ppu_recording_was_idle(recording);
    return ppu_fail(err, PPU_FAILED,
                    was_brief ? "that is too little for the rate: give it more work, or raise -hz"
                    : is_filtered ? "check -focus and -ignore, -hide and the tag filters"
                                  : recording->recorder->blind_spots,
                    "the profile has no samples, so nothing is uploaded; %s used %s of CPU time%s",
                    recording->argv.items[0], ppu_amount_text(used, "ns").text,
                    recording->outcome.signal_number ? " and was ended by a signal" : "");
}

/* Those that lie in a binary. The rest are inlined calls, or what a lost unwinder made up. */
static size_t count_frames(const struct ppu_profile *profile, size_t sample)
{
    size_t count = 0;
    for (size_t i = 0; i < profile->samples.items[sample].depth; i++) {
        count += profile->locations.items[ppu_sample_frames(profile, sample)[i]].mapping != 0;
    }
    return count;
}

bool ppu_recording_judge(const struct ppu_recording *recording, const struct ppu_profile *profile,
                         bool is_filtered)
{
    size_t column = ppu_column_find(profile, "cpu");
    double recorded = 0;
    double shallow = 0;
    for (size_t i = 0; i < profile->samples.count && column != PPU_NO_COLUMN; i++) {
        double nanos = (double)ppu_sample_values(profile, i)[column];
        recorded += nanos;
        shallow += count_frames(profile, i) <= SHALLOW ? nanos : 0;
    }
    if (recorded <= 0) {
        return false;
    }
    if (shallow > recorded / 2 && recording->unwinding_advice) {
        ppu_warn_of(
            recording->notes, PPU_FLAW_SHALLOW_STACKS,
            "%.0f%% of the stacks have two frames or fewer, so callers are probably missing; %s",
            100 * shallow / recorded, recording->unwinding_advice);
    }
    double used = (double)recording->outcome.cpu_nanos;
    if (recorded <
            recording->recorder->least_share * (used - (double)recording->recorder->tool_nanos) &&
        !is_filtered) {
        ppu_warn_of(recording->notes, PPU_FLAW_MISSING_TIME,
                    "the profile holds only %.0f%% of the command's CPU time (%s of %s); %s",
                    100 * recorded / used, ppu_amount_text((int64_t)recorded, "ns").text,
                    ppu_amount_text((int64_t)used, "ns").text, recording->recorder->blind_spots);
    }
    return true;
}
