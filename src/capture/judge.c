/* Whether a recording's profile holds what the command did. */
#include "base/clock.h"
#include "base/file.h"
#include "capture/recorder.h"
#include "profile/columns.h"

/* Less than this is a runtime's start and end, which no recorder sees whole. */
#define NOTEWORTHY_TIME (250 * PPU_MILLISECOND)

enum { SHALLOW = 2, ROUNDING_PERIODS = 2, NOTEWORTHY_PERCENT = 20 };

static bool is_too_little_to_sample(const struct ppu_recording *recording, int64_t cpu_nanos)
{
    return cpu_nanos < ROUNDING_PERIODS * PPU_SECOND / (int64_t)recording->hz;
}

bool ppu_recording_was_idle(const struct ppu_recording *recording)
{
    return is_too_little_to_sample(recording, ppu_usage_total(&recording->usage));
}

void ppu_recording_blame_full_folder(const struct ppu_recording *recording, struct ppu_error *err)
{
    if (recording->was_folder_full) {
        ppu_error_prefix(err, "the temporary folder %s filled up", ppu_folder_temporary());
        ppu_error_hint(err, PPU_FULL_FOLDER_HINT);
    }
}

ppu_status ppu_recording_refuse_empty(const struct ppu_recording *recording, bool is_filtered,
                                      struct ppu_error *err)
{
    if (recording->was_folder_full) {
        ppu_error_set(err, PPU_FAILED, NULL, "the profile has no samples, so nothing is uploaded");
        ppu_recording_blame_full_folder(recording, err);
        return PPU_FAILED;
    }
    /* A build tool that started nothing has used time too, and then the rate is not the cause. */
    int64_t used = ppu_usage_total(&recording->usage);
    used = used || recording->options->every ? used : recording->outcome.cpu_nanos;
    const char *hint = recording->why_no_samples ? recording->why_no_samples
                       : is_too_little_to_sample(recording, used)
                           ? "that is too little for the rate: give it more work, or raise -hz"
                       : is_filtered ? "check -focus and -ignore, -hide and the tag filters"
                                     : recording->recorder->blind_spots;
    return ppu_fail(err, PPU_FAILED, hint,
                    "the profile has no samples, so nothing is uploaded; %s used %s of CPU time%s",
                    recording->argv.items[0], ppu_amount_text(used, "ns").text,
                    recording->outcome.signal_number ? " and was ended by a signal" : "");
}

/* Counts the frames that lie in a binary. The rest are inlined calls, or what a lost unwinder made
 * up. */
static size_t count_frames(const struct ppu_profile *profile, size_t sample)
{
    size_t count = 0;
    for (size_t i = 0; i < profile->samples.items[sample].depth; i++) {
        count += profile->locations.items[ppu_sample_frames(profile, sample)[i]].mapping != 0;
    }
    return count;
}

bool ppu_profile_has_cpu_time(const struct ppu_profile *profile)
{
    size_t column = ppu_column_find(profile, "cpu");
    for (size_t i = 0; i < profile->samples.count && column != PPU_NO_COLUMN; i++) {
        if (ppu_sample_values(profile, i)[column] > 0) {
            return true;
        }
    }
    return false;
}

static void warn_of_unsampled(const struct ppu_recording *recording, struct ppu_unsampled unsampled,
                              int64_t total)
{
    if (unsampled.nanos < NOTEWORTHY_TIME || unsampled.nanos < total / 100 * NOTEWORTHY_PERCENT) {
        return;
    }
    const char *place = unsampled.most_in;
    if (!place) {
        place = unsampled.is_most_in_unsampled_process ? "processes that ended too soon to be seen"
                                                       : "the sampled processes";
    }
    ppu_warn_of(recording->notes, PPU_FLAW_MISSING_TIME,
                "%.0f%% of the CPU time (%s of %s) has no stack and is shown as " PPU_NOT_SAMPLED
                ", most of it in %s; %s",
                100 * (double)unsampled.nanos / (double)total,
                ppu_amount_text(unsampled.nanos, "ns").text, ppu_amount_text(total, "ns").text,
                place,
                recording->was_folder_full ? "the temporary folder filled up; " PPU_FULL_FOLDER_HINT
                                           : recording->recorder->blind_spots);
}

ppu_status ppu_recording_judge(const struct ppu_recording *recording, struct ppu_profile *profile,
                               bool is_filtered, struct ppu_error *err)
{
    size_t column = ppu_column_find(profile, "cpu");
    int64_t sampled = 0, shallow = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        int64_t nanos = ppu_sample_values(profile, i)[column];
        sampled += nanos;
        shallow += count_frames(profile, i) <= SHALLOW ? nanos : 0;
    }
    if (shallow > sampled / 2 && recording->unwinding_advice) {
        ppu_warn_of(
            recording->notes, PPU_FLAW_SHALLOW_STACKS,
            "%.0f%% of the stacks have two frames or fewer, so callers are probably missing; %s",
            100 * (double)shallow / (double)sampled, recording->unwinding_advice);
    }
    /* What a filter has dropped was sampled, and must not come back under another name. */
    if (is_filtered) {
        return PPU_OK;
    }
    int64_t trimmed =
        recording->counts_by_ticks ? ppu_usage_trim(&recording->usage, profile, sampled) : sampled;
    if (trimmed < sampled) {
        ppu_note(recording->notes, "scaled %s of samples down to the %s that the kernel counted",
                 ppu_amount_text(sampled, "ns").text, ppu_amount_text(trimmed, "ns").text);
        sampled = trimmed;
    }
    struct ppu_unsampled unsampled;
    PPU_TRY(ppu_usage_complete(&recording->usage, profile, sampled, &unsampled, err));
    warn_of_unsampled(recording, unsampled, sampled + unsampled.nanos);
    return PPU_OK;
}
