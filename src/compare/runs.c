/* Adds up one profile by function, with the variance that its sampling gives. */
#include "compare/dataset.h"
#include "harness/frames.h"

#include <math.h>

/* Tells how many samples a weight stands for. */
struct sampling {
    size_t count_column; /* It may be PPU_NO_COLUMN. */
    double count_per_sample;
    double weight_per_sample; /* It is 0 if it is unknown. */
};

struct symbol_state {
    uint32_t function;
    size_t seen_in; /* This numbers the last stack that had the symbol. */
};

struct adding {
    struct ppu_comparison *comparison;
    struct ppu_symbols symbols;
    struct symbol_state *states;
    size_t stack_count;
};

static void drop_adding(struct adding *adding)
{
    ppu_symbols_free(&adding->symbols);
    free(adding->states);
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

static struct sampling sampling_of(struct ppu_dataset *dataset, const struct ppu_profile *profile,
                                   size_t column)
{
    struct ppu_unit unit = ppu_unit_parse(ppu_column_unit(profile, column));
    struct ppu_unit period = ppu_unit_parse(ppu_profile_text(profile, profile->period_type.unit));
    struct sampling sampling = {find_count_column(profile, column), 1, 0};
    bool has_period = profile->period > 0 && period.dimension == unit.dimension;
    if (has_period && (sampling.count_column == PPU_NO_COLUMN || unit.dimension == PPU_UNIT_SIZE)) {
        sampling.weight_per_sample = (double)profile->period * (double)period.scale;
    } else if (dataset->type == PPU_TYPE_CONTENTION && period.dimension == PPU_UNIT_COUNT) {
        sampling.count_per_sample = (double)PPU_MAX(profile->period, 1);
    }
    bool lacks_counts = sampling.count_column == PPU_NO_COLUMN;
    /* A heap's objects may have been scaled up from far fewer samples, as in Java's heapz. */
    bool may_be_scaled = unit.dimension == PPU_UNIT_SIZE &&
                         sampling.count_column != ppu_column_find(profile, "samples");
    if (!has_period && (lacks_counts || may_be_scaled)) {
        sampling.weight_per_sample = guess_sample_weight(profile, column);
        dataset->guesses_counts |= lacks_counts;
    }
    return sampling;
}

/* A sampled heap is scaled up: one sample stands for many small objects, or for one large one. */
static double count_samples(const struct sampling *sampling, const struct ppu_profile *profile,
                            const int64_t *values, size_t column, double weight)
{
    double count = sampling->count_column == PPU_NO_COLUMN
                       ? INFINITY
                       : (double)values[sampling->count_column] / sampling->count_per_sample;
    bool counts_objects = column == sampling->count_column && column + 1 < profile->column_count &&
                          profile->period > 1 &&
                          strcmp(ppu_column_unit(profile, column + 1), "bytes") == 0;
    double by_weight = sampling->weight_per_sample > 0 ? weight / sampling->weight_per_sample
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
        dataset->has_harness |= ppu_is_harness_frame(name, adding->symbols.table.items[i].file);
        dataset->has_benchmark_frame |= ppu_is_go_benchmark(ppu_benchmark_in_frame(name).function);
        const char **known = PPU_FIND_OR_PUSH(comparison->functions, ppu_hash_text(name, 0),
                                              ppu_arena_copy(&comparison->texts, name));
        if (!known || !*known) {
            return ppu_out_of_memory(err);
        }
        adding->states[i].function = (uint32_t)(known - comparison->functions.items);
    }
    return PPU_OK;
}

static void add_weight(struct ppu_weight *to, struct ppu_weight weight)
{
    to->sum += weight.sum;
    to->variance += weight.variance;
}

/* Adds the stack that `symbols` has spelled out. A recursive function counts once, at its
 * innermost call. Returns false when out of memory. */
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
        struct ppu_function_weight *own =
            PPU_FIND_OR_PUSH(run->functions, state->function,
                             (struct ppu_function_weight){.function = state->function});
        if (!own) {
            return false;
        }
        add_weight(&own->cumulative, weight);
        if (i == 0) {
            add_weight(&own->self, weight);
            continue;
        }
        struct ppu_call fresh = {state->function, adding->states[stack[i - 1]].function, {0}};
        struct ppu_call *call =
            PPU_FIND_OR_PUSH(scope->calls, ppu_hash_pair(fresh.caller, fresh.callee), fresh);
        if (!call) {
            return false;
        }
        call->sums[side] += weight.sum;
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
    struct sampling sampling = sampling_of(dataset, profile, column);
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
        double samples = count_samples(&sampling, profile, values, column, sum);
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
