/* Every figure of the result, as docs/compare.md lists them. */
#include "compare/track.h"

#include <math.h>

static json_t *number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *json_of_test(const struct ppu_test *test, bool has_interval)
{
    double before = test->sides[PPU_BEFORE].mean;
    double after = test->sides[PPU_AFTER].mean;
    double none = has_interval ? 0 : NAN;
    return json_pack("{so so so s[oo] so s[oo] ss sb}", "before", number(before), "after",
                     number(after), "change", number(after - before), "change_interval",
                     number(none + test->change.low), number(none + test->change.high), "percent",
                     number(before > 0 ? 100 * (after / before - 1) : NAN), "percent_interval",
                     number(none + 100 * (test->change.lowest_ratio - 1)),
                     number(none + 100 * (test->change.highest_ratio - 1)), "verdict",
                     ppu_trend_word(test->trend), "fails", test->fails);
}

static json_t *json_of_function(const struct ppu_compared_function *function)
{
    const struct ppu_estimate *sides = function->cumulative.sides;
    return json_pack("{so ss sb so so}", "name", ppu_json_cstring(function->name), "presence",
                     sides[PPU_BEFORE].mean <= 0  ? "new"
                     : sides[PPU_AFTER].mean <= 0 ? "vanished"
                                                  : "both",
                     "is_only_caller", function->is_only_caller, "self",
                     json_of_test(&function->self, true), "cumulative",
                     json_of_test(&function->cumulative, true));
}

static json_t *json_of_other(const struct ppu_section *section, enum ppu_metric metric)
{
    const struct ppu_test *test = &section->others[metric];
    return ppu_test_is_empty(test) ? json_null() : json_of_test(test, true);
}

/* NULL when out of memory, here and above. */
static json_t *json_of_section(const struct ppu_section *section)
{
    static const char *const bases[] = {"totals", "shares", "per_op"};
    static const char *const clocks[] = {NULL, "cpu", "wall"};
    PPU_AUTO_JSON *functions = json_array();
    for (size_t i = 0; i < section->functions.count; i++) {
        if (json_array_append_new(functions, json_of_function(&section->functions.items[i])) != 0) {
            return NULL;
        }
    }
    const struct ppu_track *track = section->track;
    return json_pack(
        "{so so so so ss so s[II] s[oo] sb so sb so so so so sb so so so so}", "type",
        ppu_json_cstring(track->type ? ppu_type_name(track->type) : NULL), "variant",
        ppu_json_cstring(track->variant ? ppu_variant_name(track->variant) : NULL), "column",
        ppu_json_cstring(track->column), "benchmark", ppu_json_cstring(section->benchmark), "basis",
        bases[section->basis], "unit", ppu_json_cstring(section->unit), "runs",
        (json_int_t)section->runs[PPU_BEFORE], (json_int_t)section->runs[PPU_AFTER], "samples",
        number(round(section->samples[PPU_BEFORE])), number(round(section->samples[PPU_AFTER])),
        "knows_run_noise", section->knows_spread, "record_longer",
        number(section->record_longer > 1 ? ceil(section->record_longer) : NAN), "regression",
        section->fails, "total", json_of_test(&section->total, section->basis != PPU_BASIS_SHARES),
        "undecided", ppu_json_cstring(ppu_obstacle_code(section->obstacle)), "clock",
        ppu_json_cstring(clocks[section->clock]), "package",
        ppu_json_cstring(section->package && *section->package ? section->package : NULL), "is_sum",
        section->is_sum, "wall_time", json_of_other(section, PPU_WALL_NS_PER_OP), "bytes_per_op",
        json_of_other(section, PPU_BYTES_PER_OP), "allocs_per_op",
        json_of_other(section, PPU_ALLOCS_PER_OP), "functions", PPU_TAKE(functions));
}

void ppu_comparison_put_json(const struct ppu_comparison *comparison, struct ppu_json_stream *json)
{
    static const char *const verdicts[] = {NULL, "pass", "regression", "undecided"};
    PPU_AUTO_BUFFER words = {0};
    if (comparison->verdict) {
        ppu_comparison_conclude(comparison, &words);
    }
    json->out->failed |= words.failed;
    bool passes = comparison->verdict == PPU_PASS;
    ppu_json_put(json,
                 json_pack("{sb so so so}", "regression", comparison->verdict == PPU_REGRESSION,
                           "verdict", ppu_json_cstring(verdicts[comparison->verdict]), "conclusion",
                           ppu_json_cstring(words.size ? ppu_buffer_text(&words) : NULL),
                           "rules_out_percent",
                           number(passes ? 100 * ppu_comparison_rules_out(comparison) : NAN)));
    ppu_json_begin(json, "links", PPU_JSON_ITEMS);
    for (size_t i = 0; i < comparison->links.count; i++) {
        ppu_json_put(json, ppu_json_cstring(comparison->links.items[i]));
    }
    ppu_json_end(json);
    ppu_json_begin(json, "comparisons", PPU_JSON_LINES);
    for (size_t i = 0; i < comparison->sections.count; i++) {
        ppu_json_put(json, json_of_section(&comparison->sections.items[i]));
    }
    ppu_json_end(json);
}
