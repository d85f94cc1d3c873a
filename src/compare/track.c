/* Sorts the profiles into tracks. */
#include "compare/track.h"

#include "harness/frames.h"
#include "harness/measurement.h"
#include "profile/namesakes.h"

#include <math.h>

void ppu_track_free(struct ppu_track *track)
{
    for (size_t i = 0; i < track->lanes.count; i++) {
        struct ppu_lane *lane = &track->lanes.items[i];
        for (size_t side = 0; side < PPU_SIDE_COUNT; side++) {
            for (size_t run = 0; run < lane->runs[side].count; run++) {
                free(lane->runs[side].items[run].functions.items);
            }
            free(lane->runs[side].items);
        }
        free(lane->calls.items);
        ppu_map_free(&lane->call_positions);
    }
    free(track->lanes.items);
    ppu_map_free(&track->lane_positions);
    ppu_merge_free(&track->merges[PPU_BEFORE]);
    ppu_merge_free(&track->merges[PPU_AFTER]);
    free(track);
}

void ppu_comparison_drop_sections(struct ppu_comparison *comparison)
{
    while (comparison->sections.count) {
        free(comparison->sections.items[--comparison->sections.count].functions.items);
    }
}

void ppu_comparison_free(struct ppu_comparison *comparison)
{
    for (size_t side = 0; side < PPU_SIDE_COUNT; side++) {
        ppu_benchmarks_free(&comparison->benchmarks[side]);
        free(comparison->sources[side].items);
    }
    for (size_t i = 0; i < comparison->tracks.count; i++) {
        ppu_track_free(comparison->tracks.items[i]);
    }
    ppu_comparison_drop_sections(comparison);
    ppu_benchmarks_free(&comparison->beside_base);
    free(comparison->links.items);
    free(comparison->tracks.items);
    free(comparison->sections.items);
    free(comparison->functions.items);
    ppu_map_free(&comparison->function_ids);
    ppu_arena_free(&comparison->texts);
}

static uint64_t lane_key(struct ppu_bytes package, struct ppu_bytes function)
{
    uint64_t key = ppu_hash_bytes(function.data, function.size, 0);
    /* In a frame, Go writes a dot in the last part of a package's path as %2e. */
    while (package.size) {
        bool is_escaped = ppu_bytes_starts(package, "%2e");
        key = ppu_hash_pair(key, is_escaped ? '.' : (uint8_t)*package.data);
        package = ppu_bytes_skip(package, is_escaped ? strlen("%2e") : 1);
    }
    return key;
}

/* Where the package is not known or has no lane, the first lane of that function is taken. */
static struct ppu_lane *find_lane(const struct ppu_track *track, struct ppu_benchmark_frame frame)
{
    uint32_t position;
    const struct ppu_map *positions = &track->lane_positions;
    if (!ppu_map_get(positions, lane_key(PPU_LITERAL(""), frame.function), &position)) {
        return NULL;
    }
    uint32_t own;
    bool has_own = ppu_map_get(positions, lane_key(frame.package, frame.function), &own);
    return &track->lanes.items[has_own ? own : position];
}

struct ppu_lane *ppu_track_lane(const struct ppu_track *track, const struct ppu_symbols *symbols)
{
    struct ppu_lane *lane = NULL;
    for (size_t i = track->lanes.count > 1 ? symbols->stack.count : 0; i-- > 0;) {
        struct ppu_bytes name = symbols->table.items[symbols->stack.items[i]].name;
        if (ppu_is_untimed_frame(name)) {
            return NULL;
        }
        lane = lane ? lane : find_lane(track, ppu_benchmark_in_frame(name));
    }
    return lane;
}

/* Only Go's frames name their package. */
static struct ppu_benchmark_frame frame_of(const struct ppu_benchmark *benchmark)
{
    struct ppu_bytes function = ppu_bytes_of(benchmark->function);
    return (struct ppu_benchmark_frame){
        function, ppu_bytes_of(ppu_is_go_benchmark(function) ? benchmark->package : "")};
}

struct ppu_lane *ppu_track_lane_of(const struct ppu_track *track,
                                   const struct ppu_benchmark *benchmark)
{
    return find_lane(track, frame_of(benchmark));
}

static enum ppu_metric metric_for(enum ppu_type type, enum ppu_dimension dimension)
{
    if (type == PPU_TYPE_HEAP_ALLOC) {
        return dimension == PPU_UNIT_SIZE ? PPU_BYTES_PER_OP : PPU_ALLOCS_PER_OP;
    }
    return type == PPU_TYPE_CPU || type == PPU_TYPE_WALL ? PPU_NS_PER_OP : PPU_NO_METRIC;
}

/* Gives the benchmark's function a lane, unless it has one. False when out of memory. */
static bool add_lane(struct ppu_track *track, const struct ppu_benchmark *benchmark)
{
    struct ppu_benchmark_frame frame = frame_of(benchmark);
    uint64_t key = lane_key(frame.package, frame.function);
    uint64_t any_package = lane_key(PPU_LITERAL(""), frame.function);
    uint32_t position = (uint32_t)track->lanes.count;
    if (!frame.function.size || ppu_map_get(&track->lane_positions, key, &(uint32_t){0})) {
        return true;
    }
    return PPU_PUSH(track->lanes, (struct ppu_lane){.benchmark = benchmark->function}) &&
           ppu_map_put(&track->lane_positions, key, position) &&
           (ppu_map_get(&track->lane_positions, any_package, &(uint32_t){0}) ||
            ppu_map_put(&track->lane_positions, any_package, position));
}

static ppu_status add_lanes(const struct ppu_comparison *comparison, struct ppu_track *track,
                            struct ppu_error *err)
{
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT && track->metric != PPU_NO_METRIC; side++) {
        const struct ppu_benchmarks *benchmarks = &comparison->benchmarks[side];
        for (size_t i = 0; i < benchmarks->all.count; i++) {
            if (!add_lane(track, &benchmarks->all.items[i])) {
                return ppu_out_of_memory(err);
            }
        }
    }
    return PPU_OK;
}

static const char *base_unit(const char *unit)
{
    enum ppu_dimension dimension = ppu_unit_parse(unit).dimension;
    return dimension == PPU_UNIT_TIME    ? "nanoseconds"
           : dimension == PPU_UNIT_SIZE  ? "bytes"
           : dimension == PPU_UNIT_COUNT ? "count"
                                         : unit;
}

static ppu_status add_track(struct ppu_comparison *comparison, enum ppu_type type,
                            const char *column, const char *unit, struct ppu_error *err)
{
    struct ppu_track *track = ppu_calloc(1, sizeof *track);
    if (!track || !PPU_PUSH(comparison->tracks, track)) {
        free(track);
        return ppu_out_of_memory(err);
    }
    track->type = type;
    track->column = ppu_arena_copy(&comparison->texts, ppu_bytes_of(column));
    track->unit = ppu_arena_copy(&comparison->texts, ppu_bytes_of(base_unit(unit)));
    track->metric = metric_for(type, ppu_unit_parse(unit).dimension);
    return track->column && track->unit && PPU_PUSH(track->lanes, (struct ppu_lane){0})
               ? PPU_OK
               : ppu_out_of_memory(err);
}

ppu_status ppu_comparison_add_empty_track(struct ppu_comparison *comparison, struct ppu_error *err)
{
    return add_track(comparison, PPU_TYPE_CPU, "cpu", "nanoseconds", err);
}

/* An empty profile does not show its variant. */
static struct ppu_track *find_track(const struct ppu_comparison *comparison, enum ppu_type type,
                                    enum ppu_variant variant)
{
    for (size_t i = 0; i < comparison->tracks.count; i++) {
        struct ppu_track *track = comparison->tracks.items[i];
        if (track->type == type && (track->variant == variant || !track->variant || !variant)) {
            return track;
        }
    }
    return NULL;
}

/* Runs may order their columns differently, or prefer different ones. */
static ppu_status match_column(const struct ppu_track *track, struct ppu_finished *finished,
                               struct ppu_error *err)
{
    const struct ppu_profile *profile = finished->profile;
    size_t named = ppu_column_find(profile, track->column);
    const char *unit = base_unit(ppu_column_unit(profile, finished->column));
    bool is_alike =
        named != PPU_NO_COLUMN && strcmp(base_unit(ppu_column_unit(profile, named)), unit) == 0;
    finished->column = is_alike ? named : finished->column;
    bool is_time = strcmp(unit, "nanoseconds") == 0;
    if (strcmp(unit, track->unit) != 0 || !(is_alike || is_time)) {
        return ppu_fail(err, PPU_BAD_PROFILE,
                        "record both sides alike; -sample_index names a column that all have",
                        "cannot compare %.300s, which has %s, with the %.100s/%.50s of %.300s",
                        finished->sources.items[0], ppu_columns_text(profile).text, track->column,
                        track->unit, track->first_source);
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

static ppu_status add_run(struct ppu_comparison *comparison, struct ppu_track *track,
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
    if (comparison->side == PPU_BEFORE && track->type == PPU_TYPE_CPU && !count &&
        !comparison->benchmarks[PPU_BEFORE].all.count) {
        PPU_SWAP(comparison->benchmarks[PPU_BEFORE], comparison->beside_base);
    }
    if (!comparison->has_given_results) {
        PPU_TRY(ppu_benchmarks_add(&comparison->benchmarks[comparison->side], &measurement.results,
                                   comparison->is_paired, err));
    }
    PPU_TRY(add_lanes(comparison, track, err));
    PPU_TRY(ppu_track_add_run(comparison, track, finished->profile, finished->column, err));
    track->has_counters |= finished->has_counters && !ppu_type_is_level(track->type);
    struct ppu_lane *whole = track->lanes.items;
    struct ppu_run *run =
        &whole->runs[comparison->side].items[whole->runs[comparison->side].count - 1];
    /* A profile that was edited or merged since no longer adds up to the kernel's count. */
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
    enum ppu_type type = finished->series.type;
    if (type == PPU_TYPE_HEAP && ppu_column_is_alloc(profile, finished->column)) {
        type = PPU_TYPE_HEAP_ALLOC;
    }
    if (!find_track(comparison, type, finished->series.variant)) {
        PPU_TRY(add_track(comparison, type, ppu_column_name(profile, finished->column),
                          ppu_column_unit(profile, finished->column), err));
    }
    struct ppu_track *track = find_track(comparison, type, finished->series.variant);
    track->variant = track->variant ? track->variant : finished->series.variant;
    track->first_source = track->first_source ? track->first_source : finished->sources.items[0];
    PPU_TRY(match_column(track, finished, err));
    /* A function that only moved must keep its name. */
    ppu_namesakes_join(finished->profile);
    PPU_TRY(ppu_profile_check(profile, err));
    PPU_TRY_AT(add_run(comparison, track, finished, err), err, "%s", finished->sources.items[0]);
    struct ppu_source_names *sources = &comparison->sources[comparison->side];
    const char *source = finished->sources.items[0];
    if (!(sources->count && sources->items[sources->count - 1] == source) &&
        !PPU_PUSH(*sources, source)) {
        return ppu_out_of_memory(err);
    }
    return comparison->keeps_profiles
               ? ppu_track_keep_profile(track, comparison->side, finished, err)
               : PPU_OK;
}

struct ppu_consumer ppu_comparison_consumer(struct ppu_comparison *comparison, enum ppu_side side)
{
    comparison->side = side;
    return (struct ppu_consumer){.context = comparison, .commit = take_run};
}
