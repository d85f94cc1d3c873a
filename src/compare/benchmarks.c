/* Matches benchmarks by name. Go ends each name with its number of cores, unless that is one. So
 * names are tried with and without that ending, and the way that matches the most is taken. */
#include "compare/benchmarks.h"

#include "harness/frames.h"

#include <math.h>

void ppu_benchmarks_free(struct ppu_benchmarks *benchmarks)
{
    for (size_t i = 0; i < benchmarks->all.count; i++) {
        for (size_t metric = 0; metric < PPU_METRIC_COUNT; metric++) {
            free(benchmarks->all.items[i].values[metric].items);
        }
    }
    ppu_keyed_free(&benchmarks->all);
    ppu_arena_free(&benchmarks->texts);
}

static uint64_t key_of(const char *package, struct ppu_bytes name)
{
    return ppu_hash_text(name, ppu_hash_cstring(package, 0));
}

static struct ppu_benchmark *find_or_add(struct ppu_benchmarks *benchmarks,
                                         const struct ppu_result *result)
{
    uint64_t key = key_of(result->package, ppu_bytes_of(result->name));
    struct ppu_benchmark *own = PPU_FIND_OR_PUSH(benchmarks->all, key, (struct ppu_benchmark){0});
    if (own && !own->name) {
        own->package = ppu_arena_copy(&benchmarks->texts, ppu_bytes_of(result->package));
        own->name = ppu_arena_copy(&benchmarks->texts, ppu_bytes_of(result->name));
        own->function = ppu_arena_copy(&benchmarks->texts, ppu_bytes_of(result->function));
    }
    return own && own->package && own->name && own->function ? own : NULL;
}

/* `counts` tells how many results the last value of each list is the mean of. */
static bool add_value(struct ppu_values *values, double value, struct ppu_map *counts, uint64_t key)
{
    uint32_t count = 0;
    if (counts && ppu_map_get(counts, key, &count)) {
        values->items[values->count - 1] +=
            (value - values->items[values->count - 1]) / (count + 1);
    } else if (!PPU_PUSH(*values, value)) {
        return false;
    }
    return !counts || ppu_map_put(counts, key, count + 1);
}

ppu_status ppu_benchmarks_add(struct ppu_benchmarks *benchmarks, const struct ppu_results *results,
                              bool is_one_run, struct ppu_error *err)
{
    PPU_AUTO(ppu_map_free) struct ppu_map counts = {0};
    for (size_t i = 0; i < results->all.count; i++) {
        const struct ppu_result *result = &results->all.items[i];
        struct ppu_benchmark *benchmark = find_or_add(benchmarks, result);
        if (!benchmark) {
            return ppu_out_of_memory(err);
        }
        benchmark->is_cpu_time |= result->is_cpu_time;
        benchmark->has_failed |= result->has_failed;
        for (size_t metric = 0; metric < PPU_METRIC_COUNT; metric++) {
            uint64_t key = ppu_hash_pair((uint64_t)(benchmark - benchmarks->all.items), metric);
            if (isfinite(result->values[metric]) &&
                !add_value(&benchmark->values[metric], result->values[metric],
                           is_one_run ? &counts : NULL, key)) {
                return ppu_out_of_memory(err);
            }
        }
    }
    return PPU_OK;
}

/* Returns the "-8" of "BenchmarkSort-8", or "". */
static const char *number_ending(const char *name)
{
    const char *dash = strrchr(name, '-');
    return dash && dash[1] && !dash[1 + strspn(dash + 1, "0123456789")] ? dash : "";
}

/* Describes the ending that all names of Go's results share, which may be the number of cores. */
struct cores {
    size_t size;
    bool is_certain; /* The number in "BenchmarkPut/size-10" alone may as well be a size. */
};

static struct cores find_cores(const struct ppu_benchmarks *benchmarks)
{
    const char *ending = NULL;
    struct cores cores = {0};
    for (size_t i = 0; i < benchmarks->all.count; i++) {
        const struct ppu_benchmark *own = &benchmarks->all.items[i];
        if (own->has_failed || !ppu_is_go_benchmark(ppu_bytes_of(own->function))) {
            continue;
        }
        if (ending && strcmp(ending, number_ending(own->name)) != 0) {
            return (struct cores){0};
        }
        cores.is_certain |= ending || !strchr(own->name, '/');
        ending = number_ending(own->name);
        cores.size = strlen(ending);
    }
    return cores;
}

/* A way says how loosely names are matched. */
struct way {
    size_t cut[2]; /* So many bytes are cut from the end of each side's names. */
    bool ignores_packages;
};

static uint64_t loose_key(const struct ppu_benchmark *benchmark, size_t cut, bool ignores_packages)
{
    struct ppu_bytes name = ppu_bytes_of(benchmark->name);
    name.size -= strlen(number_ending(benchmark->name)) == cut ? cut : 0;
    return key_of(ignores_packages ? "" : benchmark->package, name);
}

/* Names that this way makes equal within a side match nothing. Returns false when out of memory. */
static bool match_by(struct ppu_benchmarks *const sides[2], struct way way, size_t *count)
{
    struct ppu_map numbers[2] = {0}; /* They count the benchmarks from 1, and a repeat has 0. */
    bool has_memory = true;
    for (size_t side = 0; side < 2; side++) {
        for (uint32_t i = 0; has_memory && i < sides[side]->all.count; i++) {
            struct ppu_benchmark *own = &sides[side]->all.items[i];
            uint64_t key = loose_key(own, way.cut[side], way.ignores_packages);
            own->match = NULL;
            bool is_repeat = ppu_map_has(&numbers[side], key);
            has_memory = ppu_map_put(&numbers[side], key, is_repeat ? 0 : i + 1);
        }
    }
    *count = 0;
    for (size_t i = 0; has_memory && i < sides[0]->all.count; i++) {
        struct ppu_benchmark *own = &sides[0]->all.items[i];
        uint64_t key = loose_key(own, way.cut[0], way.ignores_packages);
        uint32_t theirs = ppu_map_value(&numbers[1], key);
        if (theirs && ppu_map_value(&numbers[0], key)) {
            own->match = &sides[1]->all.items[theirs - 1];
            sides[1]->all.items[theirs - 1].match = own;
            ++*count;
        }
    }
    ppu_map_free(&numbers[0]);
    ppu_map_free(&numbers[1]);
    return has_memory;
}

ppu_status ppu_benchmarks_match(struct ppu_benchmarks *before, struct ppu_benchmarks *after,
                                size_t *count, struct ppu_error *err)
{
    struct ppu_benchmarks *const sides[] = {before, after};
    struct cores cores[] = {find_cores(before), find_cores(after)};
    struct way best = {0};
    size_t most = 0;
    /* The three bits say whether to cut the endings of each side, and to ignore packages. */
    for (unsigned choice = 0; choice < 8; choice++) {
        struct way way = {{choice & 1 ? cores[0].size : 0, choice & 2 ? cores[1].size : 0},
                          choice & 4};
        if (way.cut[0] && way.cut[1] && !(cores[0].is_certain && cores[1].is_certain)) {
            continue;
        }
        if (!match_by(sides, way, count)) {
            return ppu_out_of_memory(err);
        }
        best = *count > most ? way : best;
        most = PPU_MAX(most, *count);
    }
    return match_by(sides, best, count) ? PPU_OK : ppu_out_of_memory(err);
}
