/* Takes each profile as one run, and adds it to its type's dataset, with what `run` measured. */
#include "compare/dataset.h"

#include "harness/measurement.h"
#include "profile/namesakes.h"

#include <math.h>

static void free_dataset(struct ppu_dataset *dataset)
{
    for (size_t i = 0; i < dataset->scopes.count; i++) {
        struct ppu_scope *scope = &dataset->scopes.items[i];
        for (size_t side = 0; side < PPU_SIDE_COUNT; side++) {
            for (size_t run = 0; run < scope->runs[side].count; run++) {
                ppu_keyed_free(&scope->runs[side].items[run].functions);
            }
            free(scope->runs[side].items);
        }
        ppu_keyed_free(&scope->calls);
    }
    free(dataset->scopes.items);
    ppu_map_free(&dataset->scope_positions);
    ppu_merge_free(&dataset->merges[PPU_BEFORE]);
    ppu_merge_free(&dataset->merges[PPU_AFTER]);
    free(dataset);
}

void ppu_comparison_drop_tables(struct ppu_comparison *comparison)
{
    while (comparison->tables.count) {
        free(comparison->tables.items[--comparison->tables.count].functions.items);
    }
}

void ppu_comparison_free(struct ppu_comparison *comparison)
{
    for (size_t side = 0; side < PPU_SIDE_COUNT; side++) {
        ppu_benchmarks_free(&comparison->benchmarks[side]);
        free(comparison->sources[side].items);
    }
    for (size_t i = 0; i < comparison->datasets.count; i++) {
        free_dataset(comparison->datasets.items[i]);
    }
    ppu_comparison_drop_tables(comparison);
    ppu_benchmarks_free(&comparison->beside_base);
    free(comparison->links.items);
    free(comparison->datasets.items);
    free(comparison->tables.items);
    ppu_keyed_free(&comparison->functions);
    ppu_arena_free(&comparison->texts);
}

static enum ppu_metric metric_for(enum ppu_type type, enum ppu_dimension dimension)
{
    if (type == PPU_TYPE_HEAP_ALLOC) {
        return dimension == PPU_UNIT_SIZE ? PPU_BYTES_PER_OP : PPU_ALLOCS_PER_OP;
    }
    return type == PPU_TYPE_CPU || type == PPU_TYPE_WALL ? PPU_NS_PER_OP : PPU_NO_METRIC;
}

static const char *base_unit(const char *unit)
{
    enum ppu_dimension dimension = ppu_unit_parse(unit).dimension;
    return dimension == PPU_UNIT_TIME    ? "nanoseconds"
           : dimension == PPU_UNIT_SIZE  ? "bytes"
           : dimension == PPU_UNIT_COUNT ? "count"
                                         : unit;
}

static ppu_status add_dataset(struct ppu_comparison *comparison, enum ppu_type type,
                              const char *column, const char *unit, struct ppu_error *err)
{
    struct ppu_dataset *dataset = ppu_calloc(1, sizeof *dataset);
    if (!dataset || !PPU_PUSH(comparison->datasets, dataset)) {
        free(dataset);
        return ppu_out_of_memory(err);
    }
    dataset->type = type;
    dataset->column = ppu_arena_copy(&comparison->texts, ppu_bytes_of(column));
    dataset->unit = ppu_arena_copy(&comparison->texts, ppu_bytes_of(base_unit(unit)));
    dataset->metric = metric_for(type, ppu_unit_parse(unit).dimension);
    return dataset->column && dataset->unit && PPU_PUSH(dataset->scopes, (struct ppu_scope){0})
               ? PPU_OK
               : ppu_out_of_memory(err);
}

ppu_status ppu_comparison_add_empty_dataset(struct ppu_comparison *comparison,
                                            struct ppu_error *err)
{
    return add_dataset(comparison, PPU_TYPE_CPU, "cpu", "nanoseconds", err);
}

/* An empty profile does not show its variant. */
static struct ppu_dataset *find_dataset(const struct ppu_comparison *comparison, enum ppu_type type,
                                        enum ppu_variant variant)
{
    for (size_t i = 0; i < comparison->datasets.count; i++) {
        struct ppu_dataset *dataset = comparison->datasets.items[i];
        if (dataset->type == type &&
            (dataset->variant == variant || !dataset->variant || !variant)) {
            return dataset;
        }
    }
    return NULL;
}

/* Runs may order their columns differently, or prefer different ones. */
static ppu_status match_column(const struct ppu_dataset *dataset, struct ppu_finished *finished,
                               struct ppu_error *err)
{
    const struct ppu_profile *profile = finished->profile;
    size_t named = ppu_column_find(profile, dataset->column);
    const char *unit = base_unit(ppu_column_unit(profile, finished->column));
    bool is_alike =
        named != PPU_NO_COLUMN && strcmp(base_unit(ppu_column_unit(profile, named)), unit) == 0;
    finished->column = is_alike ? named : finished->column;
    bool is_time = strcmp(unit, "nanoseconds") == 0;
    if (strcmp(unit, dataset->unit) != 0 || !(is_alike || is_time)) {
        return ppu_fail(err, PPU_BAD_PROFILE,
                        "record both sides alike; -sample_index names a column that all have",
                        "cannot compare %.300s, which has %s, with the %.100s/%.50s of %.300s",
                        finished->sources.items[0], ppu_columns_text(profile).text, dataset->column,
                        dataset->unit, dataset->first_source);
    }
    return PPU_OK;
}

static ppu_status note_cpu_model(struct ppu_comparison *comparison, const char *model,
                                 struct ppu_error *err)
{
    const char **models = comparison->cpu_models;
    if (!*model || models[1] || (models[0] && strcmp(models[0], model) == 0)) {
        return PPU_OK;
    }
    const char *copy = ppu_arena_copy(&comparison->texts, ppu_bytes_of(model));
    models[models[0] != NULL] = copy;
    return copy ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status add_run(struct ppu_comparison *comparison, struct ppu_dataset *dataset,
                          const struct ppu_finished *finished, struct ppu_error *err)
{
    PPU_AUTO(ppu_measurement_free) struct ppu_measurement measurement = {0};
    size_t count = 0;
    PPU_TRY(ppu_measurement_read(finished->profile, &measurement, &count, err));
    PPU_TRY(note_cpu_model(comparison, measurement.cpu_model, err));
    comparison->is_time_bound |= measurement.is_time_bound || measurement.results.all.count;
    comparison->is_parallel |= measurement.is_parallel;
    if (measurement.exit_status) {
        comparison->failed_command = finished->sources.items[0];
    }
    /* A base whose profiles hold no measurement takes the results that lie beside it. */
    if (comparison->side == PPU_BEFORE && dataset->type == PPU_TYPE_CPU && !count &&
        !comparison->benchmarks[PPU_BEFORE].all.count) {
        PPU_SWAP(comparison->benchmarks[PPU_BEFORE], comparison->beside_base);
    }
    if (!comparison->has_given_results) {
        PPU_TRY(ppu_benchmarks_add(&comparison->benchmarks[comparison->side], &measurement.results,
                                   comparison->is_paired, err));
    }
    PPU_TRY(ppu_dataset_add_scopes(comparison, dataset, err));
    PPU_TRY(ppu_dataset_add_run(comparison, dataset, finished->profile, finished->column, err));
    dataset->has_counters |= finished->has_counters && !ppu_type_is_level(dataset->type);
    struct ppu_scope *whole = dataset->scopes.items;
    struct ppu_run *run =
        &whole->runs[comparison->side].items[whole->runs[comparison->side].count - 1];
    /* A profile that was edited or merged no longer adds up to the kernel's count. Sampling alone
     * may miss it by a tenth and a few samples. */
    double exact = (double)measurement.cpu_nanos;
    double tolerance = exact / 10 + 4 * (double)finished->profile->period;
    if (count == 1 && !comparison->is_filtered && fabs(run->total.sum - exact) <= tolerance) {
        run->exact_nanos = exact;
        run->waiting_nanos = (double)measurement.waiting_nanos;
    }
    return PPU_OK;
}

static ppu_status take_run(void *context, struct ppu_finished *finished, struct ppu_error *err)
{
    struct ppu_comparison *comparison = context;
    const struct ppu_profile *profile = finished->profile;
    const char *source = finished->sources.items[0];
    enum ppu_type type = finished->series.type;
    if (type == PPU_TYPE_HEAP && ppu_column_is_alloc(profile, finished->column)) {
        type = PPU_TYPE_HEAP_ALLOC;
    }
    if (!find_dataset(comparison, type, finished->series.variant)) {
        PPU_TRY(add_dataset(comparison, type, ppu_column_name(profile, finished->column),
                            ppu_column_unit(profile, finished->column), err));
    }
    struct ppu_dataset *dataset = find_dataset(comparison, type, finished->series.variant);
    dataset->variant = dataset->variant ? dataset->variant : finished->series.variant;
    dataset->first_source = dataset->first_source ? dataset->first_source : source;
    PPU_TRY(match_column(dataset, finished, err));
    /* A function that only moved must keep its name. */
    ppu_namesakes_join(finished->profile);
    PPU_TRY(ppu_profile_check(profile, err));
    PPU_TRY_AT(add_run(comparison, dataset, finished, err), err, "%s", source);
    struct ppu_source_names *sources = &comparison->sources[comparison->side];
    if (!(sources->count && sources->items[sources->count - 1] == source) &&
        !PPU_PUSH(*sources, source)) {
        return ppu_out_of_memory(err);
    }
    return comparison->keeps_profiles
               ? ppu_dataset_keep_profile(dataset, comparison->side, finished, err)
               : PPU_OK;
}

struct ppu_consumer ppu_comparison_consumer(struct ppu_comparison *comparison, enum ppu_side side)
{
    comparison->side = side;
    return (struct ppu_consumer){.context = comparison, .commit = take_run};
}
