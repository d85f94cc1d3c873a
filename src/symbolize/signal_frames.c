/* Drops the frames of the profiler's signal handler, which only their names can tell. */
#include "symbolize/symbolize.h"

#include <inttypes.h>

static bool is_handler_name(const char *name)
{
    static const char *const parts[] = {"prof_handler",   "ProfileData::Add", "SignalHandler",
                                        "signal_handler", "sighandler",       "__restore",
                                        "sigreturn",      "sigtramp"};
    for (size_t i = 0; i < PPU_COUNT(parts); i++) {
        if (strstr(name, parts[i])) {
            return true;
        }
    }
    return false;
}

/* Leaves the mark on the handler's frames only, and returns how many there are. */
static size_t confirm_handlers(struct ppu_profile *profile, const struct ppu_notes *notes)
{
    size_t count = 0;
    for (uint32_t id = 1; id < profile->locations.count; id++) {
        struct ppu_location *location = &profile->locations.items[id];
        if (!location->may_be_signal_handler) {
            continue;
        }
        if (location->line_count) {
            uint32_t outermost = ppu_location_lines(profile, id)[location->line_count - 1].function;
            const char *name = ppu_profile_text(profile, profile->functions.items[outermost].name);
            location->may_be_signal_handler = is_handler_name(name);
            if (location->may_be_signal_handler) {
                ppu_note(notes, "dropped the frame of the profiler's signal handler, %.200s", name);
            }
        } else if (profile->functions.count > 1) {
            location->may_be_signal_handler = false;
        } else {
            ppu_note(notes,
                     "dropped the frame at 0x%" PRIx64
                     " as pprof does: it calls nearly every leaf, like a signal handler",
                     location->address);
        }
        count += location->may_be_signal_handler;
    }
    return count;
}

void ppu_drop_signal_frames(struct ppu_profile *profile, const struct ppu_notes *notes)
{
    if (!confirm_handlers(profile, notes)) {
        return;
    }
    size_t kept = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const uint32_t *frames = ppu_sample_frames(profile, i);
        struct ppu_sample *sample = &profile->samples.items[i];
        sample->first_frame = kept;
        bool is_under_leaf = true;
        for (size_t j = 0; j < sample->depth; j++) {
            is_under_leaf &= j == 0 || profile->locations.items[frames[j]].may_be_signal_handler;
            if (j == 0 || !is_under_leaf) {
                profile->frames.items[kept++] = frames[j];
            }
        }
        sample->depth = (uint32_t)(kept - sample->first_frame);
    }
    profile->frames.count = kept;
    for (size_t id = 1; id < profile->locations.count; id++) {
        profile->locations.items[id].may_be_signal_handler = false;
    }
    ppu_profile_forget_indexes(profile);
}
