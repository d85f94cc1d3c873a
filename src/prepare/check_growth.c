/* Go's mutex, block and allocs profiles count from the start of the process. Snapshots of one
 * process show in that every counter of a later one is at least what it was before. */
#include "prepare/check.h"
#include "profile/subtract.h"

#include <libdeflate.h>

/* Restarts break the growth now and then. */
#define MOST_STEPS_GROW 0.66

/* Not keyed, so that the verdict is the same in every run. */
static uint32_t checksum(const char *text, uint32_t salt)
{
    return libdeflate_crc32(salt, text, strlen(text));
}

static size_t bucket_of(const struct ppu_profile *profile, size_t sample)
{
    uint32_t depth = profile->samples.items[sample].depth;
    uint32_t hash = depth;
    /* Contention ends in the same few leaves, so their callers count too. */
    for (size_t i = 0; i < PPU_MIN(depth, 2u); i++) {
        uint32_t location = ppu_sample_frames(profile, sample)[i];
        const struct ppu_line *line = ppu_location_lines(profile, location);
        hash = hash * 31 + (uint32_t)profile->locations.items[location].address;
        hash +=
            profile->locations.items[location].line_count
                ? (uint32_t)line->line + (uint32_t)profile->strings
                                             .items[profile->functions.items[line->function].name]
                                             .size
                : 0;
    }
    return (hash * 0x9e3779b1u >> 16) % PPU_SKETCH_BUCKETS;
}

struct ppu_sketch ppu_sketch_of(const struct ppu_finished *part)
{
    const struct ppu_profile *profile = part->profile;
    size_t column = ppu_column_default(profile, ppu_type_guess(profile).column);
    /* A profile of an interval states its duration. */
    if (!ppu_column_is_cumulative(profile, column) || profile->duration_nanos) {
        return (struct ppu_sketch){0};
    }
    uint32_t binary = profile->mappings.count > 1 ? profile->mappings.items[1].file : 0;
    struct ppu_sketch sketch = {.series = part->series,
                                .time_nanos = profile->time_nanos ? profile->time_nanos
                                                                  : profile->file_time_nanos,
                                .program = checksum(ppu_profile_text(profile, binary), 0)};
    long double sums[PPU_SKETCH_BUCKETS] = {0};
    for (size_t i = 0; i < profile->samples.count; i++) {
        sums[bucket_of(profile, i)] += (long double)ppu_sample_values(profile, i)[column];
    }
    for (size_t i = 0; i < PPU_SKETCH_BUCKETS; i++) {
        sketch.buckets[i] = (float)sums[i];
        sketch.name = sums[i] > 0 ? part->sources.items[0] : sketch.name;
    }
    return sketch;
}

static int compare_series(const struct ppu_sketch *a, const struct ppu_sketch *b)
{
    int order = ppu_series_compare(&a->series, &b->series);
    return order ? order : PPU_COMPARE(a->program, b->program);
}

static int compare_by_position(const void *left, const void *right)
{
    const struct ppu_sketch *a = left;
    const struct ppu_sketch *b = right;
    int order = compare_series(a, b);
    return order ? order : PPU_COMPARE(a->position, b->position);
}

static int compare_by_time(const void *left, const void *right)
{
    const struct ppu_sketch *a = left;
    const struct ppu_sketch *b = right;
    return a->time_nanos != b->time_nanos ? PPU_COMPARE(a->time_nanos, b->time_nanos)
                                          : compare_by_position(a, b);
}

static bool only_grow(const struct ppu_sketch *sketches, size_t count)
{
    size_t growing = 0;
    for (size_t i = 1; i < count; i++) {
        bool grows = sketches[i].time_nanos > sketches[i - 1].time_nanos;
        for (size_t j = 0; j < PPU_SKETCH_BUCKETS; j++) {
            grows &= sketches[i].buckets[j] >= sketches[i - 1].buckets[j];
        }
        growing += grows;
    }
    return growing && (double)growing >= MOST_STEPS_GROW * (double)(count - 1);
}

void ppu_check_growth(struct ppu_sketches *sketches, const struct ppu_notes *notes)
{
    struct ppu_sketch *all = sketches->items;
    if (sketches->count < 2) {
        return;
    }
    qsort(all, sketches->count, sizeof *all, compare_by_position);
    for (size_t start = 0, end = 0; start < sketches->count; start = end) {
        while (end < sketches->count && compare_series(&all[start], &all[end]) == 0) {
            end++;
        }
        /* As they came, replicas that have a folder each stay apart. */
        bool grow = only_grow(all + start, end - start);
        qsort(all + start, end - start, sizeof *all, compare_by_time);
        if (grow || only_grow(all + start, end - start)) {
            ppu_warn_of(
                notes, PPU_FLAW_CUMULATIVE,
                "the counters only grow from one input to the next, over %zu inputs from %s "
                "on; as snapshots of one process each holds all that came before, which then "
                "counts again; -aggregate=delta takes what happened between them",
                end - start, all[start].name);
        }
    }
}
