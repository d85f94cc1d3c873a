/* Writes every figure of the result as JSON, as docs/compare.md lists them. */
#include "compare/dataset.h"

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

static json_t *json_of_other(const struct ppu_table *table, enum ppu_metric metric)
{
    const struct ppu_test *test = &table->other_totals[metric];
    return ppu_test_is_empty(test) ? json_null() : json_of_test(test, true);
}

static json_t *json_of_table(const struct ppu_table *table)
{
    static const char *const bases[] = {"totals", "shares", "per_op"};
    static const char *const clocks[] = {NULL, "cpu", "wall"};
    PPU_AUTO_JSON *functions = json_array();
    for (size_t i = 0; i < table->functions.count; i++) {
        if (json_array_append_new(functions, json_of_function(&table->functions.items[i])) != 0) {
            return NULL;
        }
    }
    const struct ppu_dataset *dataset = table->dataset;
    return json_pack(
        "{so so so so ss so s[II] s[oo] sb so sb so so so so sb so so so so}", "type",
        ppu_json_cstring(dataset->type ? ppu_type_name(dataset->type) : NULL), "variant",
        ppu_json_cstring(dataset->variant ? ppu_variant_name(dataset->variant) : NULL), "column",
        ppu_json_cstring(dataset->column), "benchmark", ppu_json_cstring(table->benchmark), "basis",
        bases[table->basis], "unit", ppu_json_cstring(table->unit), "runs",
        (json_int_t)table->runs[PPU_BEFORE], (json_int_t)table->runs[PPU_AFTER], "samples",
        number(round(table->samples[PPU_BEFORE])), number(round(table->samples[PPU_AFTER])),
        "knows_run_noise", table->knows_spread, "record_longer",
        number(table->record_longer > 1 ? ceil(table->record_longer) : NAN), "regression",
        table->fails, "total", json_of_test(&table->total, table->basis != PPU_BASIS_SHARES),
        "undecided", ppu_json_cstring(ppu_obstacle_code(table->obstacle)), "clock",
        ppu_json_cstring(clocks[table->clock]), "package",
        ppu_json_cstring(table->package && *table->package ? table->package : NULL), "is_sum",
        table->is_sum, "wall_time", json_of_other(table, PPU_WALL_NS_PER_OP), "bytes_per_op",
        json_of_other(table, PPU_BYTES_PER_OP), "allocs_per_op",
        json_of_other(table, PPU_ALLOCS_PER_OP), "functions", PPU_TAKE(functions));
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
    for (size_t i = 0; i < comparison->tables.count; i++) {
        ppu_json_put(json, json_of_table(&comparison->tables.items[i]));
    }
    ppu_json_end(json);
}
