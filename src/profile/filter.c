/* Applies the filters in pprof's order: -focus and -ignore, then the tests of labels, -hide, and
 * -drop_labels. A sample is removed by zeroing it, and one compaction at the end drops those.
 * Each string is matched only once. */
#include "base/pattern.h"
#include "profile/combine.h"
#include "profile/label_test.h"
#include "profile/trim.h"

enum { FOCUSED = 1, IGNORED = 2, JUDGED = 4, MATCHED = 8 };

struct patterns {
    struct ppu_pattern focus;
    struct ppu_pattern ignore;
    struct ppu_pattern hide;
    struct ppu_pattern labels;
    struct ppu_label_test tag_focus;
    struct ppu_label_test tag_ignore;
};

static void drop_patterns(struct patterns *patterns)
{
    ppu_pattern_free(&patterns->focus);
    ppu_pattern_free(&patterns->ignore);
    ppu_pattern_free(&patterns->hide);
    ppu_pattern_free(&patterns->labels);
    ppu_label_test_free(&patterns->tag_focus);
    ppu_label_test_free(&patterns->tag_ignore);
}

static ppu_status compile(const struct ppu_filter *filter, struct patterns *patterns,
                          struct ppu_error *err)
{
    PPU_TRY_AT(ppu_pattern_compile(filter->focus, false, &patterns->focus, err), err, "-focus");
    PPU_TRY_AT(ppu_pattern_compile(filter->ignore, false, &patterns->ignore, err), err, "-ignore");
    PPU_TRY_AT(ppu_pattern_compile(filter->hide, false, &patterns->hide, err), err, "-hide");
    PPU_TRY_AT(ppu_label_test_compile(filter->tag_focus, &patterns->tag_focus, err), err,
               "-tagfocus");
    PPU_TRY_AT(ppu_label_test_compile(filter->tag_ignore, &patterns->tag_ignore, err), err,
               "-tagignore");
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

static void zero_sample(struct ppu_profile *profile, size_t sample)
{
    memset(ppu_sample_values(profile, sample), 0, profile->column_count * sizeof(int64_t));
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
            zero_sample(profile, i);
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

/* Zeroes the samples for which the test does not give `keeps`. */
static ppu_status filter_by_label(struct ppu_profile *profile, struct ppu_label_test *test,
                                  bool keeps, const struct ppu_cancel *cancel,
                                  const struct ppu_notes *notes, struct ppu_error *err)
{
    const char *flag = keeps ? "-tagfocus" : "-tagignore";
    PPU_AUTO_FREE bool *passes = ppu_calloc(profile->label_sets.count, sizeof *passes);
    if (!passes) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY_AT(ppu_label_test_run(test, profile, cancel, passes, err), err, "%s", flag);
    size_t removed = 0, left = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        if (ppu_sample_is_zero(profile, i)) {
            continue;
        }
        left++;
        if (passes[profile->samples.items[i].label_set] != keeps) {
            zero_sample(profile, i);
            removed++;
        }
    }
    ppu_note(notes, "%s removed %zu of %zu samples", flag, removed, left);
    return PPU_OK;
}

/* `verdicts` remembers the answer for each string. */
static bool matches(const struct ppu_profile *profile, struct ppu_pattern *pattern,
                    uint8_t *verdicts, uint32_t id)
{
    if (!verdicts[id]) {
        verdicts[id] = ppu_pattern_matches(pattern, profile->strings.items[id]) ? MATCHED : JUDGED;
    }
    return verdicts[id] == MATCHED;
}

/* Takes out the inlined functions that match. Returns true if the whole location is to go. */
static bool hide_lines(struct ppu_profile *profile, uint32_t id, struct ppu_pattern *hide,
                       uint8_t *verdicts, size_t *matched)
{
    struct ppu_location *location = &profile->locations.items[id];
    if (matches(profile, hide, verdicts, profile->mappings.items[location->mapping].file)) {
        ++*matched;
        return true;
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < location->line_count; i++) {
        struct ppu_line *lines = ppu_location_lines(profile, id);
        struct ppu_function function = profile->functions.items[lines[i].function];
        if (!matches(profile, hide, verdicts, function.name) &&
            !matches(profile, hide, verdicts, function.file)) {
            lines[kept++] = lines[i];
        }
    }
    bool has_lost = kept < location->line_count;
    *matched += has_lost;
    location->line_count = kept;
    return has_lost && !kept;
}

/* As in pprof, a sample that loses every frame goes too. */
static ppu_status hide_frames(struct ppu_profile *profile, struct ppu_pattern *hide,
                              const struct ppu_notes *notes, struct ppu_error *err)
{
    PPU_AUTO_FREE uint8_t *verdicts = ppu_calloc(profile->strings.count, 1);
    PPU_AUTO_FREE bool *goes = ppu_calloc(profile->locations.count, sizeof *goes);
    if (!verdicts || !goes) {
        return ppu_out_of_memory(err);
    }
    verdicts[0] = JUDGED; /* A missing name or file matches nothing. */
    size_t matched = 0, emptied = 0;
    for (uint32_t id = 1; id < profile->locations.count; id++) {
        goes[id] = hide_lines(profile, id, hide, verdicts, &matched);
    }
    PPU_TRY_AT(ppu_pattern_check(hide, err), err, "-hide");
    for (size_t i = 0; i < profile->samples.count; i++) {
        struct ppu_sample *sample = &profile->samples.items[i];
        uint32_t kept = 0;
        for (uint32_t j = 0; j < sample->depth; j++) {
            uint32_t *frames = ppu_sample_frames(profile, i);
            if (!goes[frames[j]]) {
                frames[kept++] = frames[j];
            }
        }
        if (sample->depth && !kept && !ppu_sample_is_zero(profile, i)) {
            zero_sample(profile, i);
            emptied++;
        }
        sample->depth = kept;
    }
    ppu_note(notes, "-hide removed frames at %zu location(s), and %zu sample(s) that had no others",
             matched, emptied);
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
        /* Our own label stays, since it marks the base of a comparison. */
        bool is_ours = ppu_bytes_is(profile->strings.items[label->key], "pprof::base");
        if (!is_ours && matches(profile, keys, verdicts, label->key)) {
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
    patterns.focus.cancel = patterns.ignore.cancel = patterns.hide.cancel = patterns.labels.cancel =
        cancel;
    PPU_TRY(compile(filter, &patterns, err));
    if (patterns.focus.code || patterns.ignore.code) {
        PPU_TRY(filter_samples(*profile, &patterns, notes, err));
    }
    if (filter->tag_focus) {
        PPU_TRY(filter_by_label(*profile, &patterns.tag_focus, true, cancel, notes, err));
    }
    if (filter->tag_ignore) {
        PPU_TRY(filter_by_label(*profile, &patterns.tag_ignore, false, cancel, notes, err));
    }
    if (patterns.hide.code) {
        PPU_TRY(hide_frames(*profile, &patterns.hide, notes, err));
    }
    if (patterns.labels.code) {
        PPU_TRY(filter_labels(*profile, &patterns.labels, notes, err));
    }
    return ppu_filter_drops_samples(filter) || patterns.labels.code
               ? ppu_profile_compact(profile, err)
               : PPU_OK;
}
