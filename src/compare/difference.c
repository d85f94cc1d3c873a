/* Puts the two sides into one profile, for a picture that agrees with the table. A file has room
 * for one table, and gets the worst. The page gets every stack once, labelled with its scope, and
 * the factors of each table, so that it keeps the fractions which a profile cannot hold. */
#include "compare/dataset.h"
#include "profile/subtract.h"
#include "render/render.h"

#include <math.h>
#include <stdio.h>

/* Weights are whole numbers, so small ones are shown for many operations or runs. */
#define LEAST_TOTAL 1000

/* In a column of shares, a scope's stacks add up to this in each run. */
#define WHOLE_SHARE 1e12

/* A kept profile has these columns: weights, shares of the run, and shares of the benchmark. */
enum { WEIGHTS, SHARES, BENCHMARK_SHARES };

ppu_status ppu_dataset_keep_profile(struct ppu_dataset *dataset, enum ppu_side side,
                                    struct ppu_finished *finished, struct ppu_error *err)
{
    struct ppu_profile *profile = finished->profile;
    ppu_column_multiply(profile, finished->column,
                        ppu_unit_parse(ppu_column_unit(profile, finished->column)).scale);
    ppu_columns_select(profile, &finished->column, 1);
    profile->columns[WEIGHTS] = (struct ppu_column){ppu_profile_cstring(profile, dataset->column),
                                                    ppu_profile_cstring(profile, dataset->unit)};
    profile->period = 0;
    profile->period_type = (struct ppu_column){0};
    ppu_profile_add_column(profile, "share of its run", "parts");
    ppu_profile_add_column(profile, "share of its benchmark", "parts");
    PPU_TRY(ppu_profile_check(profile, err));
    PPU_AUTO(ppu_symbols_free) struct ppu_symbols symbols = {0};
    PPU_TRY(ppu_symbols_collect(&symbols, profile, PPU_ADDRESSES_BY_FILE, err));
    for (size_t i = 0; i < profile->samples.count; i++) {
        PPU_TRY(ppu_symbols_spell_out(&symbols, profile, i, err));
        const struct ppu_scope *scopes[] = {dataset->scopes.items,
                                            ppu_dataset_scope(dataset, &symbols)};
        int64_t *values = ppu_sample_values(profile, i);
        for (size_t j = 0; j < PPU_COUNT(scopes) && scopes[j] && values[WEIGHTS]; j++) {
            const struct ppu_run *run =
                &scopes[j]->runs[side].items[scopes[j]->runs[side].count - 1];
            values[SHARES + j] = llround(WHOLE_SHARE * (double)values[WEIGHTS] / run->total.sum);
        }
    }
    return ppu_merge_add(&dataset->merges[side], profile, finished->sources.items[0], NULL, err);
}

void ppu_difference_free(struct ppu_difference *difference)
{
    ppu_profile_free(difference->profile);
    ppu_buffer_free(&difference->words);
    ppu_buffer_free(&difference->verdict);
}

/* Shares are drawn as parts of the new side's total. */
static double factor_for(const struct ppu_table *table, enum ppu_side side)
{
    const struct ppu_scope *scope = table->scope;
    double weight = ppu_scope_weight(scope, side);
    if (weight <= 0) {
        return 0;
    }
    if (ppu_table_takes_shares(table)) {
        weight = 0;
        for (size_t i = 0; i < scope->runs[side].count; i++) {
            weight += scope->runs[side].items[i].total.sum > 0 ? WHOLE_SHARE : 0;
        }
    }
    return table->total.sides[table->basis == PPU_BASIS_SHARES ? PPU_AFTER : side].mean / weight;
}

static size_t column_for(const struct ppu_table *table)
{
    if (!ppu_table_takes_shares(table)) {
        return WEIGHTS;
    }
    return table->scope->benchmark ? BENCHMARK_SHARES : SHARES;
}

static double larger_total(const struct ppu_table *table)
{
    return fmax(table->total.sides[PPU_BEFORE].mean, table->total.sides[PPU_AFTER].mean);
}

static int urgency_of(const struct ppu_table *table)
{
    bool is_slower = table->total.trend == PPU_SLOWER ||
                     table->other_totals[PPU_WALL_NS_PER_OP].trend == PPU_SLOWER;
    return 4 * table->fails + 2 * (table->obstacle != PPU_OBSTACLE_NONE) + is_slower;
}

static double ratio_of(const struct ppu_test *test)
{
    if (test->sides[PPU_BEFORE].mean <= 0) {
        return ppu_test_is_empty(test) ? 0 : INFINITY;
    }
    return test->sides[PPU_AFTER].mean / test->sides[PPU_BEFORE].mean;
}

static double growth_of(const struct ppu_table *table)
{
    return fmax(ratio_of(&table->total), ratio_of(&table->other_totals[PPU_WALL_NS_PER_OP]));
}

static bool has_stacks(const struct ppu_dataset *dataset)
{
    return dataset->merges[PPU_BEFORE].result && dataset->merges[PPU_AFTER].result;
}

/* Prefers what fails, then what is undecided, then what is slower; among equals, what grew most. */
static ppu_status find_worst(const struct ppu_comparison *comparison,
                             const struct ppu_table **worst, struct ppu_error *err)
{
    *worst = NULL;
    for (size_t i = 0; i < comparison->tables.count; i++) {
        const struct ppu_table *table = &comparison->tables.items[i];
        if (table->is_sum || !has_stacks(table->dataset)) {
            continue;
        }
        int order = *worst ? PPU_COMPARE(urgency_of(table), urgency_of(*worst)) : 1;
        if (order > 0 || (order == 0 && growth_of(table) > growth_of(*worst))) {
            *worst = table;
        }
    }
    if (!*worst) {
        return ppu_fail(err, PPU_FAILED, NULL, "-o needs profiles to draw");
    }
    return PPU_OK;
}

static ppu_status subtract_sides(const struct ppu_comparison *comparison,
                                 const struct ppu_merge sides[PPU_SIDE_COUNT],
                                 struct ppu_difference *difference, struct ppu_error *err)
{
    struct ppu_sources_text before = ppu_side_title(comparison, PPU_BEFORE);
    struct ppu_sources_text after = ppu_side_title(comparison, PPU_AFTER);
    struct ppu_subtraction how = {.name = after.text, .base_name = before.text, .label_base = true};
    PPU_TRY(ppu_profile_subtract(sides[PPU_AFTER].result, sides[PPU_BEFORE].result, &how,
                                 &difference->profile, NULL, err));
    difference->profile->duration_nanos = 0;
    ppu_buffer_printf(&difference->words, "%s (after) against %s (before)", after.text,
                      before.text);
    return ppu_buffer_check(&difference->words, err);
}

static ppu_status scale_side(const struct ppu_table *shown, enum ppu_side side, double multiple,
                             struct ppu_error *err)
{
    const struct ppu_dataset *dataset = shown->dataset;
    struct ppu_profile *profile = dataset->merges[side].result;
    PPU_AUTO(ppu_symbols_free) struct ppu_symbols symbols = {0};
    PPU_TRY(ppu_symbols_collect(&symbols, profile, PPU_ADDRESSES_BY_FILE, err));
    double factor = multiple * factor_for(shown, side);
    size_t column = column_for(shown);
    double carried = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        PPU_TRY(ppu_symbols_spell_out(&symbols, profile, i, err));
        bool is_shown =
            !shown->scope->benchmark || ppu_dataset_scope(dataset, &symbols) == shown->scope;
        int64_t *value = ppu_sample_values(profile, i);
        double exact = is_shown ? (double)value[column] * factor + carried : 0;
        *value = (int64_t)fmax(0, fmin(round(exact), 0x1p62));
        /* Each rounding error goes on to the next stack, so that the total comes out right. */
        carried = is_shown ? exact - (double)*value : carried;
    }
    ppu_columns_select(profile, (size_t[]){WEIGHTS}, 1);
    profile->columns[WEIGHTS].unit = ppu_profile_cstring(profile, shown->unit);
    profile->duration_nanos = 0;
    return ppu_profile_check(profile, err);
}

ppu_status ppu_comparison_difference(struct ppu_comparison *comparison,
                                     struct ppu_difference *difference, struct ppu_error *err)
{
    const struct ppu_table *shown = NULL;
    PPU_TRY(find_worst(comparison, &shown, err));
    /* A member of a sum has the stacks of that sum, which comes before it. */
    while (!shown->scope) {
        shown--;
    }
    const struct ppu_dataset *dataset = shown->dataset;
    if (comparison->tables.count > shown->member_count + 1) {
        ppu_note(comparison->notes, "-o shows only the worst, %s%s%s; a .html file has all",
                 ppu_dataset_title(dataset).text, shown->benchmark ? " of " : "",
                 shown->benchmark ? shown->benchmark : "");
    }
    double total = larger_total(shown), multiple = 1;
    while (shown->basis == PPU_BASIS_PER_OP && total > 0 && total * multiple < LEAST_TOTAL) {
        multiple *= 1000;
    }
    PPU_TRY(scale_side(shown, PPU_BEFORE, multiple, err));
    PPU_TRY(scale_side(shown, PPU_AFTER, multiple, err));
    PPU_TRY(subtract_sides(comparison, dataset->merges, difference, err));
    difference->type = dataset->type ? ppu_type_name(dataset->type) : NULL;
    if (shown->basis == PPU_BASIS_PER_OP) {
        ppu_buffer_printf(&difference->words, ", for %.0f operation(s)%s%s", multiple,
                          shown->benchmark ? " of " : "", shown->benchmark ? shown->benchmark : "");
    } else {
        ppu_buffer_puts(&difference->words,
                        shown->basis == PPU_BASIS_SHARES ? ", scaled to one total" : ", per run");
    }
    return ppu_buffer_check(&difference->words, err);
}

/* Gives "DATASET/SCOPE/" for a benchmark's stacks, and for the others the prefix "DATASET/". */
static struct ppu_short_text scope_label(const struct ppu_comparison *comparison,
                                         const struct ppu_dataset *dataset,
                                         const struct ppu_scope *scope)
{
    size_t position = 0;
    while (comparison->datasets.items[position] != dataset) {
        position++;
    }
    struct ppu_short_text label;
    if (scope && scope->benchmark) {
        snprintf(label.text, sizeof label.text, "%zu/%td/", position,
                 scope - dataset->scopes.items);
    } else {
        snprintf(label.text, sizeof label.text, "%zu/", position);
    }
    return label;
}

static ppu_status add_labelled_stacks(const struct ppu_comparison *comparison,
                                      const struct ppu_dataset *dataset, enum ppu_side side,
                                      struct ppu_merge *all, struct ppu_error *err)
{
    struct ppu_profile *profile = dataset->merges[side].result;
    PPU_AUTO(ppu_symbols_free) struct ppu_symbols symbols = {0};
    PPU_TRY(ppu_symbols_collect(&symbols, profile, PPU_ADDRESSES_BY_FILE, err));
    struct ppu_label label = {.key = ppu_profile_cstring(profile, "pprof::scope")};
    for (size_t i = 0; i < profile->samples.count; i++) {
        PPU_TRY(ppu_symbols_spell_out(&symbols, profile, i, err));
        const struct ppu_scope *scope = ppu_dataset_scope(dataset, &symbols);
        label.text = ppu_profile_cstring(profile, scope_label(comparison, dataset, scope).text);
        PPU_TRY(ppu_sample_add_label(profile, i, label, err));
    }
    /* Each table tells the page its own unit, so all types can share the columns. */
    profile->columns[WEIGHTS] = (struct ppu_column){ppu_profile_cstring(profile, "weight"),
                                                    ppu_profile_cstring(profile, "parts")};
    PPU_TRY(ppu_profile_check(profile, err));
    return ppu_merge_add(all, profile, dataset->first_source, NULL, err);
}

/* The name is what the menu shows, and what a link holds. */
static json_t *json_of_name(const struct ppu_comparison *comparison, const struct ppu_table *table)
{
    struct ppu_column_list type = ppu_dataset_title(table->dataset);
    PPU_AUTO_BUFFER name = {0};
    ppu_buffer_puts(&name, table->benchmark ? table->benchmark : type.text);
    if (table->benchmark && comparison->datasets.count > 1) {
        ppu_buffer_printf(&name, " (%s)", type.text);
    }
    return name.failed ? NULL : ppu_json_string(ppu_buffer_bytes(&name));
}

static void put_drawings(const struct ppu_comparison *comparison, struct ppu_json_stream *json)
{
    const struct ppu_table *tables = comparison->tables.items, *owner = tables;
    ppu_json_begin(json, "drawings", PPU_JSON_LINES);
    for (size_t i = 0; i < comparison->tables.count; i++) {
        owner = tables[i].scope ? &tables[i] : owner;
        ppu_json_put(json,
                     json_pack("{so so sI ss sI s[ff] sf ss}", "name",
                               json_of_name(comparison, &tables[i]), "package",
                               ppu_json_cstring(tables[i].package), "owner",
                               (json_int_t)(owner - tables), "stacks",
                               scope_label(comparison, owner->dataset, owner->scope).text, "column",
                               (json_int_t)column_for(owner), "factors",
                               factor_for(owner, PPU_BEFORE), factor_for(owner, PPU_AFTER), "total",
                               larger_total(owner), "dimension", ppu_page_dimension(owner->unit)));
    }
    ppu_json_end(json);
}

static void drop_sides(struct ppu_merge (*sides)[PPU_SIDE_COUNT])
{
    ppu_merge_free(&(*sides)[PPU_BEFORE]);
    ppu_merge_free(&(*sides)[PPU_AFTER]);
}

ppu_status ppu_comparison_page(struct ppu_comparison *comparison, size_t most,
                               struct ppu_difference *difference, struct ppu_error *err)
{
    const struct ppu_table *worst = NULL;
    PPU_TRY(find_worst(comparison, &worst, err));
    PPU_AUTO(drop_sides) struct ppu_merge sides[PPU_SIDE_COUNT] = {0};
    for (size_t i = 0; i < comparison->datasets.count; i++) {
        const struct ppu_dataset *dataset = comparison->datasets.items[i];
        for (enum ppu_side side = 0; has_stacks(dataset) && side < PPU_SIDE_COUNT; side++) {
            PPU_TRY(add_labelled_stacks(comparison, dataset, side, &sides[side], err));
        }
    }
    PPU_TRY(subtract_sides(comparison, sides, difference, err));
    difference->type = "Difference";
    struct ppu_json_stream json = {.out = &difference->verdict};
    ppu_json_begin(&json, NULL, PPU_JSON_MEMBERS);
    ppu_json_put(&json, json_pack("{sI}", "worst", (json_int_t)(worst - comparison->tables.items)));
    ppu_comparison_put_tables(comparison, most, &json);
    put_drawings(comparison, &json);
    ppu_json_end(&json);
    return ppu_buffer_check(&difference->verdict, err);
}
