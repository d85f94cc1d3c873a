/* Applies a profile's drop_frames: the outermost frame that matches it, and does not match
 * keep_frames, is cut off with all that it calls. Its weight stays with its caller. */
#include "base/pattern.h"
#include "profile/combine.h"
#include "profile/trim.h"

enum cut { CUT_NOTHING, CUT_CALLEES, CUT_ITSELF_AND_CALLEES };

/* pprof matches the name without its argument list. */
static struct ppu_bytes simplified(struct ppu_bytes name)
{
    name = ppu_bytes_skip(name, ppu_bytes_starts(name, "."));
    for (size_t i = 0; i < name.size; i++) {
        if (name.data[i] == '(' &&
            !ppu_bytes_starts(ppu_bytes_skip(name, i), "(anonymous namespace)") &&
            !ppu_bytes_ends(ppu_bytes_head(name, i + 2), "operator()")) {
            return ppu_bytes_head(name, i);
        }
    }
    return name;
}

static ppu_status find_dropped(const struct ppu_profile *profile, bool *dropped,
                               const struct ppu_cancel *cancel, struct ppu_error *err)
{
    PPU_AUTO(ppu_pattern_free) struct ppu_pattern drop = {.cancel = cancel};
    PPU_AUTO(ppu_pattern_free) struct ppu_pattern keep = {.cancel = cancel};
    PPU_TRY(ppu_pattern_compile(ppu_profile_text(profile, profile->drop_frames), true, &drop, err));
    PPU_TRY(ppu_pattern_compile(ppu_profile_text(profile, profile->keep_frames), true, &keep, err));
    /* Many functions can share one long name, so each name is matched once. */
    PPU_AUTO_FREE size_t *first_named = ppu_calloc(profile->strings.count, sizeof *first_named);
    if (!first_named) {
        return ppu_out_of_memory(err);
    }
    for (size_t i = 1; i < profile->functions.count; i++) {
        uint32_t id = profile->functions.items[i].name;
        if (first_named[id]) {
            dropped[i] = dropped[first_named[id]];
            continue;
        }
        struct ppu_bytes name = profile->strings.items[id];
        first_named[id] = i;
        dropped[i] = name.size && ppu_pattern_matches(&drop, simplified(name)) &&
                     !ppu_pattern_matches(&keep, simplified(name));
    }
    PPU_TRY(ppu_pattern_check(&drop, err));
    return ppu_pattern_check(&keep, err);
}

/* Cuts the inlined lines from the outermost dropped function inwards. */
static enum cut cut_location(struct ppu_profile *profile, uint32_t id, const bool *dropped)
{
    struct ppu_location *location = &profile->locations.items[id];
    for (uint32_t kept = 0; kept < location->line_count; kept++) {
        if (!dropped[ppu_location_lines(profile, id)[location->line_count - 1 - kept].function]) {
            continue;
        }
        if (kept == 0) {
            return CUT_ITSELF_AND_CALLEES;
        }
        location->first_line += location->line_count - kept;
        location->line_count = kept;
        return CUT_CALLEES;
    }
    return CUT_NOTHING;
}

static bool cut_sample(struct ppu_profile *profile, size_t index, const enum cut *cuts)
{
    struct ppu_sample *sample = &profile->samples.items[index];
    const uint32_t *frames = ppu_sample_frames(profile, index);
    /* Matches at the root are left alone, or the whole stack would go. */
    bool below_user_frame = false;
    for (uint32_t i = sample->depth; i-- > 0;) {
        if (cuts[frames[i]] == CUT_NOTHING) {
            below_user_frame = true;
        } else if (below_user_frame) {
            uint32_t removed = i + (cuts[frames[i]] == CUT_ITSELF_AND_CALLEES);
            sample->first_frame += removed;
            sample->depth -= removed;
            return true;
        }
    }
    return false;
}

ppu_status ppu_profile_prune(struct ppu_profile **profile, const struct ppu_cancel *cancel,
                             const struct ppu_notes *notes, struct ppu_error *err)
{
    struct ppu_profile *pruned = *profile;
    if (!pruned->drop_frames) {
        return PPU_OK;
    }
    PPU_AUTO_FREE bool *dropped = ppu_calloc(pruned->functions.count, sizeof *dropped);
    PPU_AUTO_FREE enum cut *cuts = ppu_calloc(pruned->locations.count, sizeof *cuts);
    if (!dropped || !cuts) {
        return ppu_out_of_memory(err);
    }
    ppu_status status = find_dropped(pruned, dropped, cancel, err);
    if (status == PPU_NO_MEMORY || status == PPU_INTERRUPTED) {
        return status;
    }
    if (status != PPU_OK) {
        ppu_warn_of(notes, PPU_FLAW_NOT_PRUNED, "did not apply the profile's drop_frames: %s",
                    err->message);
        return PPU_OK;
    }
    bool any = false;
    for (uint32_t id = 1; id < pruned->locations.count; id++) {
        cuts[id] = cut_location(pruned, id, dropped);
        any |= cuts[id] != CUT_NOTHING;
    }
    size_t shortened = 0;
    for (size_t i = 0; i < pruned->samples.count && any; i++) {
        shortened += cut_sample(pruned, i, cuts);
    }
    if (shortened) {
        ppu_note(notes, "shortened %zu stack(s) at frames that the profile's drop_frames names",
                 shortened);
    }
    return any ? ppu_profile_compact(profile, err) : PPU_OK;
}
