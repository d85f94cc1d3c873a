#include "base/pattern.h"
#include "profile/combine.h"
#include "profile/trim.h"

enum { FOCUSED = 1, IGNORED = 2, JUDGED = 4, DROPPED = 8 };

struct patterns {
    struct ppu_pattern focus;
    struct ppu_pattern ignore;
    struct ppu_pattern labels;
};

static void drop_patterns(struct patterns *patterns)
{
    ppu_pattern_free(&patterns->focus);
    ppu_pattern_free(&patterns->ignore);
    ppu_pattern_free(&patterns->labels);
}

static ppu_status compile(const struct ppu_filter *filter, struct patterns *patterns,
                          struct ppu_error *err)
{
    PPU_TRY_AT(ppu_pattern_compile(filter->focus, false, &patterns->focus, err), err, "-focus");
    PPU_TRY_AT(ppu_pattern_compile(filter->ignore, false, &patterns->ignore, err), err, "-ignore");
    PPU_TRY_AT(ppu_pattern_compile(filter->drop_labels, true, &patterns->labels, err), err,
               "-drop_labels");
    return PPU_OK;
}

ppu_status ppu_filter_check(const struct ppu_filter *filter, struct ppu_error *err)
{
    PPU_AUTO(drop_patterns) struct patterns patterns = {0};
    ppu_status status = compile(filter, &patterns, err);
    return status == PPU_BAD_PROFILE ? err->status = PPU_USAGE : status;
}

static uint8_t judge_string(const struct ppu_profile *profile, struct patterns *patterns,
                            uint8_t *verdicts, uint32_t id)
{
    if (!verdicts[id] && id) {
        struct ppu_bytes text = profile->strings.items[id];
        verdicts[id] =
            (uint8_t)(JUDGED | (ppu_pattern_matches(&patterns->focus, text) ? FOCUSED : 0) |
                      (ppu_pattern_matches(&patterns->ignore, text) ? IGNORED : 0));
    }
    return verdicts[id];
}

/* Zeroes the samples that are filtered out. */
static ppu_status filter_samples(struct ppu_profile *profile, struct patterns *patterns,
                                 const struct ppu_notes *notes, struct ppu_error *err)
{
    PPU_AUTO_FREE uint8_t *strings = ppu_calloc(profile->strings.count, 1);
    PPU_AUTO_FREE uint8_t *locations = ppu_calloc(profile->locations.count, 1);
    if (!strings || !locations) {
        return ppu_out_of_memory(err);
    }
    for (uint32_t id = 1; id < profile->locations.count; id++) {
        const struct ppu_location *location = &profile->locations.items[id];
        locations[id] = judge_string(profile, patterns, strings,
                                     profile->mappings.items[location->mapping].file);
        for (size_t i = 0; i < location->line_count; i++) {
            struct ppu_function function =
                profile->functions.items[ppu_location_lines(profile, id)[i].function];
            locations[id] |= judge_string(profile, patterns, strings, function.name);
            locations[id] |= judge_string(profile, patterns, strings, function.file);
        }
    }
    PPU_TRY_AT(ppu_pattern_check(&patterns->focus, err), err, "-focus");
    PPU_TRY_AT(ppu_pattern_check(&patterns->ignore, err), err, "-ignore");
    size_t removed = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        uint8_t verdict = patterns->focus.code ? 0 : FOCUSED;
        for (size_t j = 0; j < profile->samples.items[i].depth; j++) {
            verdict |= locations[ppu_sample_frames(profile, i)[j]];
        }
        if ((verdict & (FOCUSED | IGNORED)) != FOCUSED) {
            memset(ppu_sample_values(profile, i), 0, profile->column_count * sizeof(int64_t));
            removed++;
        }
    }
    ppu_note(notes, "%s removed %zu of %zu samples",
             !patterns->ignore.code ? "-focus"
             : patterns->focus.code ? "-focus and -ignore"
                                    : "-ignore",
             removed, profile->samples.count);
    return PPU_OK;
}

static ppu_status filter_labels(struct ppu_profile *profile, struct ppu_pattern *keys,
                                const struct ppu_notes *notes, struct ppu_error *err)
{
    PPU_AUTO_FREE uint8_t *verdicts = ppu_calloc(profile->strings.count, 1);
    if (!verdicts) {
        return ppu_out_of_memory(err);
    }
    size_t removed = 0;
    for (size_t i = 0; i < profile->labels.count; i++) {
        struct ppu_label *label = &profile->labels.items[i];
        struct ppu_bytes key = profile->strings.items[label->key];
        if (!verdicts[label->key]) {
            /* This label is ours, and marks the base of a comparison. */
            bool drops = !ppu_bytes_is(key, "pprof::base") && ppu_pattern_matches(keys, key);
            verdicts[label->key] = drops ? DROPPED : JUDGED;
        }
        if (verdicts[label->key] == DROPPED) {
            *label = (struct ppu_label){0};
            removed++;
        }
    }
    PPU_TRY_AT(ppu_pattern_check(keys, err), err, "-drop_labels");
    ppu_note(notes, "-drop_labels removed %zu label(s)", removed);
    return PPU_OK;
}

ppu_status ppu_profile_filter(struct ppu_profile **profile, const struct ppu_filter *filter,
                              const struct ppu_cancel *cancel, const struct ppu_notes *notes,
                              struct ppu_error *err)
{
    PPU_AUTO(drop_patterns) struct patterns patterns = {0};
    patterns.focus.cancel = patterns.ignore.cancel = patterns.labels.cancel = cancel;
    PPU_TRY(compile(filter, &patterns, err));
    bool by_frames = patterns.focus.code || patterns.ignore.code;
    if (by_frames) {
        PPU_TRY(filter_samples(*profile, &patterns, notes, err));
    }
    if (patterns.labels.code) {
        PPU_TRY(filter_labels(*profile, &patterns.labels, notes, err));
    }
    return by_frames || patterns.labels.code ? ppu_profile_compact(profile, err) : PPU_OK;
}
