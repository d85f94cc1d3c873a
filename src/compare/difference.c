/* The two sides in one profile, for a picture that agrees with the table. */
#include "compare/track.h"
#include "profile/subtract.h"

#include <math.h>

/* Weights are whole numbers, so small ones are shown for many operations or runs. */
#define LEAST_TOTAL 1000

/* What a lane's stacks add up to in each run, in the column of shares. */
#define WHOLE_SHARE 1e12

/* Its shares are of the whole run, and of its benchmark's stacks in that run. */
enum { WEIGHTS, SHARES, BENCHMARK_SHARES };

ppu_status ppu_track_keep_profile(struct ppu_track *track, enum ppu_side side,
                                  struct ppu_finished *finished, struct ppu_error *err)
{
    struct ppu_profile *profile = finished->profile;
    ppu_column_multiply(profile, finished->column,
                        ppu_unit_parse(ppu_column_unit(profile, finished->column)).scale);
    ppu_columns_select(profile, &finished->column, 1);
    profile->columns[WEIGHTS] = (struct ppu_column){ppu_profile_cstring(profile, track->column),
                                                    ppu_profile_cstring(profile, track->unit)};
    profile->period = 0;
    profile->period_type = (struct ppu_column){0};
    ppu_profile_add_column(profile, "share of its run", "parts");
    ppu_profile_add_column(profile, "share of its benchmark", "parts");
    PPU_TRY(ppu_profile_check(profile, err));
    PPU_AUTO(ppu_symbols_free) struct ppu_symbols symbols = {0};
    PPU_TRY(ppu_symbols_collect(&symbols, profile, PPU_ADDRESSES_BY_FILE, err));
    for (size_t i = 0; i < profile->samples.count; i++) {
        PPU_TRY(ppu_symbols_spell_out(&symbols, profile, i, err));
        const struct ppu_lane *lanes[] = {track->lanes.items, ppu_track_lane(track, &symbols)};
        int64_t *values = ppu_sample_values(profile, i);
        for (size_t j = 0; j < PPU_COUNT(lanes) && lanes[j] && values[WEIGHTS]; j++) {
            const struct ppu_run *run = &lanes[j]->runs[side].items[lanes[j]->runs[side].count - 1];
            values[SHARES + j] = llround(WHOLE_SHARE * (double)values[WEIGHTS] / run->total.sum);
        }
    }
    return ppu_merge_add(&track->merges[side], profile, finished->sources.items[0], NULL, err);
}

void ppu_difference_free(struct ppu_difference *difference)
{
    ppu_profile_free(difference->profile);
    ppu_buffer_free(&difference->words);
}

/* Shares are drawn as parts of the new side's total. */
static double factor_for(const struct ppu_section *section, enum ppu_side side)
{
    const struct ppu_lane *lane = section->lane;
    double weight = ppu_lane_weight(lane, side);
    if (weight <= 0) {
        return 0;
    }
    if (ppu_section_takes_shares(section)) {
        weight = 0;
        for (size_t i = 0; i < lane->runs[side].count; i++) {
            weight += lane->runs[side].items[i].total.sum > 0 ? WHOLE_SHARE : 0;
        }
    }
    return section->total.sides[section->basis == PPU_BASIS_SHARES ? PPU_AFTER : side].mean /
           weight;
}

static ppu_status scale_side(const struct ppu_section *shown, enum ppu_side side, double multiple,
                             struct ppu_error *err)
{
    const struct ppu_track *track = shown->track;
    struct ppu_profile *profile = track->merges[side].result;
    PPU_AUTO(ppu_symbols_free) struct ppu_symbols symbols = {0};
    PPU_TRY(ppu_symbols_collect(&symbols, profile, PPU_ADDRESSES_BY_FILE, err));
    double factor = multiple * factor_for(shown, side);
    size_t column = !ppu_section_takes_shares(shown) ? WEIGHTS
                    : shown->lane->benchmark         ? BENCHMARK_SHARES
                                                     : SHARES;
    double carried = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        PPU_TRY(ppu_symbols_spell_out(&symbols, profile, i, err));
        bool lane = !shown->lane->benchmark || ppu_track_lane(track, &symbols) == shown->lane;
        int64_t *value = ppu_sample_values(profile, i);
        double exact = lane ? (double)value[column] * factor + carried : 0;
        *value = (int64_t)fmax(0, fmin(round(exact), 0x1p62));
        carried = lane ? exact - (double)*value : carried;
    }
    ppu_columns_select(profile, (size_t[]){WEIGHTS}, 1);
    profile->columns[WEIGHTS].unit = ppu_profile_cstring(profile, shown->unit);
    profile->duration_nanos = 0;
    return ppu_profile_check(profile, err);
}

ppu_status ppu_comparison_difference(struct ppu_comparison *comparison,
                                     struct ppu_difference *difference, struct ppu_error *err)
{
    const struct ppu_section *sections = comparison->sections.items;
    const struct ppu_section *shown = sections;
    if (!comparison->sections.count || !shown->track->merges[PPU_AFTER].result) {
        return ppu_fail(err, PPU_FAILED, NULL, "-o needs profiles to draw");
    }
    while (comparison->verdict == PPU_REGRESSION && !shown->fails) {
        shown++;
    }
    while (!shown->lane) {
        shown--;
    }
    const struct ppu_track *track = shown->track;
    if (sections[0].track != sections[comparison->sections.count - 1].track) {
        ppu_note(comparison->notes, "-o shows only %s; -include selects the files of another type",
                 ppu_track_title(track).text);
    }
    double total = fmax(shown->total.sides[PPU_BEFORE].mean, shown->total.sides[PPU_AFTER].mean);
    double multiple = 1;
    while (shown->basis == PPU_BASIS_PER_OP && total > 0 && total * multiple < LEAST_TOTAL) {
        multiple *= 1000;
    }
    PPU_TRY(scale_side(shown, PPU_BEFORE, multiple, err));
    PPU_TRY(scale_side(shown, PPU_AFTER, multiple, err));
    struct ppu_sources_text before = ppu_side_title(comparison, PPU_BEFORE);
    struct ppu_sources_text after = ppu_side_title(comparison, PPU_AFTER);
    difference->type = track->type ? ppu_type_name(track->type) : NULL;
    ppu_buffer_printf(&difference->words, "%s (after) against %s (before), ", after.text,
                      before.text);
    if (shown->basis == PPU_BASIS_PER_OP) {
        ppu_buffer_printf(&difference->words, "for %.0f operation(s)", multiple);
    } else {
        ppu_buffer_puts(&difference->words,
                        shown->basis == PPU_BASIS_SHARES ? "scaled to one total" : "per run");
    }
    PPU_TRY(ppu_buffer_check(&difference->words, err));
    struct ppu_subtraction how = {.name = after.text, .base_name = before.text, .label_base = true};
    PPU_TRY(ppu_profile_subtract(track->merges[PPU_AFTER].result, track->merges[PPU_BEFORE].result,
                                 &how, &difference->profile, NULL, err));
    difference->profile->duration_nanos = 0;
    return PPU_OK;
}
