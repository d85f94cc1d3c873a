/* Sorts the profiles into tracks. */
#include "compare/track.h"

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

void ppu_comparison_free(struct ppu_comparison *comparison)
{
    for (size_t side = 0; side < PPU_SIDE_COUNT; side++) {
        ppu_benchmarks_free(&comparison->benchmarks[side]);
        free(comparison->sources[side].items);
    }
    for (size_t i = 0; i < comparison->tracks.count; i++) {
        ppu_track_free(comparison->tracks.items[i]);
    }
    for (size_t i = 0; i < comparison->sections.count; i++) {
        free(comparison->sections.items[i].functions.items);
    }
    free(comparison->tracks.items);
    free(comparison->sections.items);
    free(comparison->functions.items);
    ppu_map_free(&comparison->function_ids);
    ppu_arena_free(&comparison->texts);
}

static struct ppu_lane *lane_named(const struct ppu_track *track, struct ppu_bytes name)
{
    uint32_t position;
    return name.size && ppu_map_get(&track->lane_positions, ppu_hash_bytes(name.data, name.size, 0),
                                    &position)
               ? &track->lanes.items[position]
               : NULL;
}

struct ppu_lane *ppu_track_lane(const struct ppu_track *track, const struct ppu_symbols *symbols)
{
    struct ppu_lane *lane = track->metric == PPU_NO_METRIC ? track->lanes.items : NULL;
    for (size_t i = symbols->stack.count; !lane && i-- > 0;) {
        lane = lane_named(
            track, ppu_benchmark_in_frame(symbols->table.items[symbols->stack.items[i]].name));
    }
    return lane;
}

const struct ppu_lane *ppu_section_lane(const struct ppu_section *section)
{
    return section->is_part     ? NULL
           : section->benchmark ? lane_named(section->track, ppu_bytes_of(section->benchmark))
                                : section->track->lanes.items;
}

static enum ppu_metric metric_for(enum ppu_type type, enum ppu_dimension dimension)
{
    if (type == PPU_TYPE_HEAP_ALLOC) {
        return dimension == PPU_UNIT_SIZE ? PPU_BYTES_PER_OP : PPU_ALLOCS_PER_OP;
    }
    return type == PPU_TYPE_CPU || type == PPU_TYPE_WALL ? PPU_NS_PER_OP : PPU_NO_METRIC;
}

/* One for each function whose benchmarks have the metric on both sides, else one for all. */
static ppu_status add_lanes(struct ppu_comparison *comparison, struct ppu_track *track,
                            struct ppu_error *err)
{
    const struct ppu_benchmarks *after = &comparison->benchmarks[PPU_AFTER];
    for (size_t i = 0; i < after->all.count && track->metric != PPU_NO_METRIC; i++) {
        const struct ppu_benchmark *own = &after->all.items[i];
        const struct ppu_benchmark *other =
            ppu_benchmark_partner(own, after, &comparison->benchmarks[PPU_BEFORE]);
        uint64_t key = ppu_hash_bytes(own->function.data, own->function.size, 0);
        if (!other || !other->counts[track->metric] || !own->counts[track->metric] ||
            ppu_map_get(&track->lane_positions, key, &(uint32_t){0})) {
            continue;
        }
        struct ppu_lane lane = {.benchmark = ppu_arena_copy(&comparison->texts, own->function)};
        if (!lane.benchmark || !PPU_PUSH(track->lanes, lane) ||
            !ppu_map_put(&track->lane_positions, key, (uint32_t)track->lanes.count - 1)) {
            return ppu_out_of_memory(err);
        }
    }
    if (track->lanes.count) {
        return PPU_OK;
    }
    track->metric = PPU_NO_METRIC;
    return PPU_PUSH(track->lanes, (struct ppu_lane){0}) ? PPU_OK : ppu_out_of_memory(err);
}

static const char *base_unit(const char *unit)
{
    enum ppu_dimension dimension = ppu_unit_parse(unit).dimension;
    return dimension == PPU_UNIT_TIME    ? "nanoseconds"
           : dimension == PPU_UNIT_SIZE  ? "bytes"
           : dimension == PPU_UNIT_COUNT ? "count"
                                         : unit;
}

static ppu_status add_track(struct ppu_comparison *comparison, const struct ppu_finished *finished,
                            enum ppu_type type, struct ppu_error *err)
{
    struct ppu_track *track = ppu_calloc(1, sizeof *track);
    if (!track || !PPU_PUSH(comparison->tracks, track)) {
        free(track);
        return ppu_out_of_memory(err);
    }
    const char *column = ppu_column_name(finished->profile, finished->column);
    const char *unit = base_unit(ppu_column_unit(finished->profile, finished->column));
    track->type = type;
    track->column = ppu_arena_copy(&comparison->texts, ppu_bytes_of(column));
    track->unit = ppu_arena_copy(&comparison->texts, ppu_bytes_of(unit));
    track->first_source = finished->sources.items[0];
    track->metric = metric_for(type, ppu_unit_parse(unit).dimension);
    return track->column && track->unit ? add_lanes(comparison, track, err)
                                        : ppu_out_of_memory(err);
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

static ppu_status take_run(void *context, struct ppu_finished *finished, struct ppu_error *err)
{
    struct ppu_comparison *comparison = context;
    const struct ppu_profile *profile = finished->profile;
    enum ppu_type type = finished->series.type;
    if (type == PPU_TYPE_HEAP && ppu_column_is_alloc(profile, finished->column)) {
        type = PPU_TYPE_HEAP_ALLOC;
    }
    if (!find_track(comparison, type, finished->series.variant)) {
        PPU_TRY(add_track(comparison, finished, type, err));
    }
    struct ppu_track *track = find_track(comparison, type, finished->series.variant);
    track->variant = track->variant ? track->variant : finished->series.variant;
    PPU_TRY(match_column(track, finished, err));
    PPU_TRY_AT(ppu_track_add_run(comparison, track, profile, finished->column, err), err, "%s",
               finished->sources.items[0]);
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

struct ppu_receiver ppu_comparison_receiver(struct ppu_comparison *comparison, enum ppu_side side)
{
    comparison->side = side;
    return (struct ppu_receiver){.context = comparison, .commit = take_run};
}
