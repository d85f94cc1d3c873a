/* Adds up one profile by function, with the variance that its sampling gives. */
#include "compare/dataset.h"
#include "harness/frames.h"

#include <math.h>

/* Tells how many samples a weight stands for. */
struct counter {
    size_t count_column; /* Or PPU_NO_COLUMN. */
    double count_per_sample;
    double weight_per_sample; /* 0 if unknown. */
};

struct symbol_state {
    uint32_t function;
    size_t seen_in; /* The last stack that had it. */
};

struct adding {
    struct ppu_comparison *comparison;
    struct ppu_symbols symbols;
    struct symbol_state *states;
    size_t stack_count;
    struct ppu_map positions; /* Of a function in a scope's run. */
};

static void drop_adding(struct adding *adding)
{
    ppu_symbols_free(&adding->symbols);
    free(adding->states);
    ppu_map_free(&adding->positions);
}

static size_t find_count_column(const struct ppu_profile *profile, size_t column)
{
    size_t samples = ppu_column_find(profile, "samples");
    if (samples != PPU_NO_COLUMN &&
        ppu_unit_parse(ppu_column_unit(profile, samples)).dimension == PPU_UNIT_COUNT) {
        return samples;
    }
    /* Heap and contention profiles have each count just before its weight. */
    for (size_t i = column + 1; i-- > 0 && i + 1 >= column;) {
        if (ppu_unit_parse(ppu_column_unit(profile, i)).dimension == PPU_UNIT_COUNT) {
            return i;
        }
    }
    return PPU_NO_COLUMN;
}

/* No sample is heavier than the lightest stack, and the usual profilers take them at least this
 * often. */
static double guess_sample_weight(const struct ppu_profile *profile, size_t column)
{
    struct ppu_unit unit = ppu_unit_parse(ppu_column_unit(profile, column));
    double weight = unit.dimension == PPU_UNIT_TIME   ? (double)(10 * PPU_MILLISECOND)
                    : unit.dimension == PPU_UNIT_SIZE ? 512 * 1024
                                                      : INFINITY;
    for (size_t i = 0; i < profile->samples.count; i++) {
        double value = (double)ppu_sample_values(profile, i)[column] * (double)unit.scale;
        weight = value > 0 ? fmin(weight, value) : weight;
    }
    return weight;
}

static struct counter counter_for(struct ppu_dataset *dataset, const struct ppu_profile *profile,
                                  size_t column)
{
    struct ppu_unit unit = ppu_unit_parse(ppu_column_unit(profile, column));
    struct ppu_unit period = ppu_unit_parse(ppu_profile_text(profile, profile->period_type.unit));
    struct counter counter = {find_count_column(profile, column), 1, 0};
    bool has_period = profile->period > 0 && period.dimension == unit.dimension;
    if (has_period && (counter.count_column == PPU_NO_COLUMN || unit.dimension == PPU_UNIT_SIZE)) {
        counter.weight_per_sample = (double)profile->period * (double)period.scale;
    } else if (dataset->type == PPU_TYPE_CONTENTION && period.dimension == PPU_UNIT_COUNT) {
        counter.count_per_sample = (double)PPU_MAX(profile->period, 1);
    }
    if (counter.count_column == PPU_NO_COLUMN && !has_period) {
        counter.weight_per_sample = guess_sample_weight(profile, column);
        dataset->guesses_counts = true;
    } else if (unit.dimension == PPU_UNIT_SIZE && !has_period &&
               counter.count_column != ppu_column_find(profile, "samples")) {
        /* Its objects may have been scaled up from far fewer samples, as in Java's heapz. */
        counter.weight_per_sample = guess_sample_weight(profile, column);
    }
    return counter;
}

/* A sampled heap is scaled up: one sample stands for many small objects, or for one large one. */
static double count_samples(const struct counter *counter, const struct ppu_profile *profile,
                            const int64_t *values, size_t column, double weight)
{
    double count = counter->count_column == PPU_NO_COLUMN
                       ? INFINITY
                       : (double)values[counter->count_column] / counter->count_per_sample;
    bool counts_objects = column == counter->count_column && column + 1 < profile->column_count &&
                          profile->period > 1 &&
                          strcmp(ppu_column_unit(profile, column + 1), "bytes") == 0;
    double by_weight = counter->weight_per_sample > 0 ? weight / counter->weight_per_sample
                       : counts_objects ? (double)values[column + 1] / (double)profile->period
                                        : INFINITY;
    return fmax(1, fmin(count, by_weight));
}

static ppu_status number_functions(struct adding *adding, struct ppu_dataset *dataset,
                                   struct ppu_error *err)
{
    struct ppu_comparison *comparison = adding->comparison;
    adding->states = ppu_calloc(adding->symbols.table.count, sizeof *adding->states);
    if (!adding->states) {
        return ppu_out_of_memory(err);
    }
    for (size_t i = 0; i < adding->symbols.table.count; i++) {
        struct ppu_bytes name = adding->symbols.table.items[i].name;
        uint64_t key = ppu_hash_text(name, 0);
        uint32_t *id = &adding->states[i].function;
        dataset->has_harness |= ppu_is_harness_frame(name, adding->symbols.table.items[i].file);
        dataset->has_benchmark_frame |= ppu_is_go_benchmark(ppu_benchmark_in_frame(name).function);
        if (!ppu_map_get(&comparison->function_ids, key, id)) {
            *id = (uint32_t)comparison->functions.count;
            const char *copy = ppu_arena_copy(&comparison->texts, name);
            if (!copy || !PPU_PUSH(comparison->functions, copy) ||
                !ppu_map_put(&comparison->function_ids, key, *id)) {
                return ppu_out_of_memory(err);
            }
        }
    }
    return PPU_OK;
}

static void add_weight(struct ppu_weight *to, struct ppu_weight weight)
{
    to->sum += weight.sum;
    to->variance += weight.variance;
}

static bool add_call(struct ppu_scope *scope, enum ppu_side side, uint32_t caller, uint32_t callee,
                     double weight)
{
    uint64_t key = ppu_hash_pair(caller, callee);
    uint32_t position = (uint32_t)scope->calls.count;
    if (!ppu_map_get(&scope->call_positions, key, &position) &&
        !(PPU_PUSH(scope->calls, (struct ppu_call){caller, callee, {0}}) &&
          ppu_map_put(&scope->call_positions, key, position))) {
        return false;
    }
    scope->calls.items[position].sums[side] += weight;
    return true;
}

/* False when out of memory. */
static bool add_stack(struct adding *adding, struct ppu_scope *scope, double samples,
                      struct ppu_weight weight)
{
    enum ppu_side side = adding->comparison->side;
    struct ppu_run *run = &scope->runs[side].items[scope->runs[side].count - 1];
    const uint32_t *stack = adding->symbols.stack.items;
    add_weight(&run->total, weight);
    run->samples += samples;
    adding->stack_count++;
    for (size_t i = 0; i < adding->symbols.stack.count; i++) {
        struct symbol_state *state = &adding->states[stack[i]];
        if (state->seen_in == adding->stack_count) {
            continue;
        }
        state->seen_in = adding->stack_count;
        uint64_t key = ppu_hash_pair((uintptr_t)scope, state->function);
        uint32_t position = (uint32_t)run->functions.count;
        if (!ppu_map_get(&adding->positions, key, &position) &&
            !(PPU_PUSH(run->functions, (struct ppu_function_weight){.function = state->function}) &&
              ppu_map_put(&adding->positions, key, position))) {
            return false;
        }
        add_weight(&run->functions.items[position].cumulative, weight);
        if (i == 0) {
            add_weight(&run->functions.items[position].self, weight);
        } else if (!add_call(scope, side, state->function, adding->states[stack[i - 1]].function,
                             weight.sum)) {
            return false;
        }
    }
    return true;
}

ppu_status ppu_dataset_add_run(struct ppu_comparison *comparison, struct ppu_dataset *dataset,
                               const struct ppu_profile *profile, size_t column,
                               struct ppu_error *err)
{
    enum ppu_side side = comparison->side;
    PPU_AUTO(drop_adding) struct adding adding = {.comparison = comparison};
    PPU_TRY(ppu_symbols_collect(&adding.symbols, profile, PPU_ADDRESSES_BY_FILE, err));
    PPU_TRY(number_functions(&adding, dataset, err));
    for (size_t i = 0; i < dataset->scopes.count; i++) {
        struct ppu_run run = {.duration_nanos = profile->duration_nanos};
        if (!PPU_PUSH(dataset->scopes.items[i].runs[side], run)) {
            return ppu_out_of_memory(err);
        }
    }
    dataset->run_counts[side]++;
    struct counter counter = counter_for(dataset, profile, column);
    double scale = (double)ppu_unit_parse(ppu_column_unit(profile, column)).scale;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const int64_t *values = ppu_sample_values(profile, i);
        if (values[column] < 0) {
            return ppu_fail(err, PPU_BAD_PROFILE, "compare the profiles that it was made from",
                            "it has weights below zero, so it is no run");
        }
        double sum = (double)values[column] * scale;
        PPU_TRY(ppu_symbols_spell_out(&adding.symbols, profile, i, err));
        if (!values[column]) {
            continue;
        }
        /* The number of samples is taken as a Poisson count. */
        double samples = count_samples(&counter, profile, values, column, sum);
        struct ppu_weight weight = {sum, sum * sum / samples};
        struct ppu_scope *scope = ppu_dataset_scope(dataset, &adding.symbols);
        dataset->weight_in_benchmarks[side] += scope ? sum : 0;
        if (!add_stack(&adding, dataset->scopes.items, samples, weight) ||
            (scope && !add_stack(&adding, scope, samples, weight))) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}
