/* Chooses what makes the sides' work equal, and estimates the totals on that basis: one table for
 * each benchmark if the harness gave results, and else one for the whole profile. */
#include "compare/dataset.h"
#include "harness/frames.h"

#include <math.h>

/* Tells whether the runs stop by the clock. They do under a harness, or if all took the same whole
 * seconds (within 3% and 0.25 s) and, unless they are paired, were as busy in them (within 5%). */
static bool looks_time_bound(const struct ppu_comparison *comparison,
                             const struct ppu_dataset *dataset)
{
    const struct ppu_scope *scope = dataset->scopes.items;
    double seconds = round((double)scope->runs[0].items[0].duration_nanos / (double)PPU_SECOND);
    bool is_timed = seconds >= 1 && !comparison->has_fixed_work;
    double means[PPU_SIDE_COUNT];
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        for (size_t i = 0; i < scope->runs[side].count; i++) {
            double own = (double)scope->runs[side].items[i].duration_nanos / (double)PPU_SECOND;
            is_timed &= fabs(own - seconds) <= fmin(0.25, 0.03 * seconds);
        }
        means[side] = ppu_scope_weight(scope, side) / (double)scope->runs[side].count;
    }
    /* Stored runs may be stretches of a service, whose totals do tell how busy it was. */
    is_timed &= comparison->is_paired ||
                fabs(means[PPU_AFTER] - means[PPU_BEFORE]) < 0.05 * means[PPU_BEFORE];
    return !ppu_type_is_level(dataset->type) &&
           (dataset->has_harness || comparison->is_time_bound || comparison->stops_by_clock ||
            is_timed);
}

static struct ppu_table *add_table(struct ppu_comparison *comparison,
                                   const struct ppu_dataset *dataset, const struct ppu_scope *scope)
{
    struct ppu_table table = {
        .dataset = dataset,
        .scope = scope,
        .basis = PPU_BASIS_PER_OP,
        .unit = dataset->unit,
        .runs = {dataset->run_counts[PPU_BEFORE], dataset->run_counts[PPU_AFTER]},
        .samples = {ppu_scope_samples(scope, PPU_BEFORE), ppu_scope_samples(scope, PPU_AFTER)},
        .knows_spread = dataset->run_counts[PPU_BEFORE] + dataset->run_counts[PPU_AFTER] > 2};
    return PPU_PUSH(comparison->tables, table)
               ? &comparison->tables.items[comparison->tables.count - 1]
               : NULL;
}

/* One value alone is taken to be as exact as so many samples would be. */
static struct ppu_test test_values(const struct ppu_comparison *comparison,
                                   const struct ppu_values *before, const struct ppu_values *after,
                                   const double samples[PPU_SIDE_COUNT])
{
    struct ppu_test test = {0};
    test.is_paired = comparison->is_paired && ppu_estimate_pairs(before, after, test.sides);
    if (!test.is_paired && before->count && after->count) {
        test.sides[PPU_BEFORE] = ppu_estimate_values(before, samples[PPU_BEFORE]);
        test.sides[PPU_AFTER] = ppu_estimate_values(after, samples[PPU_AFTER]);
    }
    return test;
}

/* `own` is the benchmark of the new side. */
static void take_results(const struct ppu_comparison *comparison, struct ppu_table *table,
                         const struct ppu_benchmark *own)
{
    static const char *const units[] = {"nanoseconds", "bytes", "count"};
    enum ppu_metric metric = table->dataset->metric;
    const struct ppu_values *before = own->match->values, *after = own->values;
    table->benchmark = own->name;
    table->package = own->package;
    table->is_measured = true;
    table->unit = units[metric];
    table->runs[PPU_BEFORE] = before[metric].count;
    table->runs[PPU_AFTER] = after[metric].count;
    table->knows_spread = before[metric].count > 1 && after[metric].count > 1;
    table->total = test_values(comparison, &before[metric], &after[metric], table->samples);
    if (metric != PPU_NS_PER_OP) {
        return;
    }
    table->clock = own->is_cpu_time ? PPU_CLOCK_CPU : PPU_CLOCK_WALL;
    const double exact[] = {INFINITY, INFINITY};
    for (enum ppu_metric other = PPU_BYTES_PER_OP; other < PPU_METRIC_COUNT; other++) {
        const double *samples = other == PPU_WALL_NS_PER_OP ? table->samples : exact;
        table->other_totals[other] =
            test_values(comparison, &before[other], &after[other], samples);
    }
}

/* A member is a benchmark with the scope of its stacks, which it may share with others. */
struct member {
    const struct ppu_scope *scope;
    const struct ppu_benchmark *benchmark;
};

/* Benchmarks run for equal times, so each weighs in the profile by its cost per nanosecond. */
static void bound_scaling(struct ppu_table *sum, const struct member *members, size_t count)
{
    double rates[PPU_SIDE_COUNT] = {0}, least = INFINITY, greatest = 0;
    for (size_t i = 0; i < count; i++) {
        const struct ppu_benchmark *pair[] = {members[i].benchmark->match, members[i].benchmark};
        double times[PPU_SIDE_COUNT];
        for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
            double time = ppu_values_mean(&pair[side]->values[PPU_NS_PER_OP]);
            times[side] = time > 0 ? time : 1;
            rates[side] += ppu_values_mean(&pair[side]->values[sum->dataset->metric]) / times[side];
        }
        least = fmin(least, times[PPU_AFTER] / times[PPU_BEFORE]);
        greatest = fmax(greatest, times[PPU_AFTER] / times[PPU_BEFORE]);
    }
    double before = rates[PPU_BEFORE] * sum->total.sides[PPU_AFTER].mean;
    double after = rates[PPU_AFTER] * sum->total.sides[PPU_BEFORE].mean;
    if (before > 0 && after > 0) {
        sum->member_ratios[0] = fmin(1, least * after / before);
        sum->member_ratios[1] = fmax(1, greatest * after / before);
    }
}

/* Benchmarks whose stacks look the same each get a total, below their sum with the functions. */
static ppu_status add_sum(struct ppu_comparison *comparison, const struct ppu_dataset *dataset,
                          const struct member *members, size_t count, struct ppu_error *err)
{
    const struct ppu_scope *scope = members->scope;
    if (!PPU_RESERVE(comparison->tables, count + 1)) {
        return ppu_out_of_memory(err);
    }
    struct ppu_table *sum = add_table(comparison, dataset, scope);
    take_results(comparison, sum, members->benchmark);
    sum->benchmark = scope->benchmark ? scope->benchmark : "all benchmarks";
    sum->package = scope->benchmark ? sum->package : "";
    sum->is_sum = true;
    sum->total = (struct ppu_test){0};
    memset(sum->other_totals, 0, sizeof sum->other_totals);
    for (size_t i = 0; i < count; i++) {
        struct ppu_table *member = add_table(comparison, dataset, scope);
        take_results(comparison, member, members[i].benchmark);
        member->scope = NULL;
        for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
            ppu_estimate_add(&sum->total.sides[side], member->total.sides[side]);
        }
    }
    sum->member_count = count;
    bound_scaling(sum, members, count);
    return ppu_table_estimate_functions(comparison, sum, err);
}

static ppu_status add_single(struct ppu_comparison *comparison, const struct ppu_dataset *dataset,
                             struct member member, struct ppu_error *err)
{
    struct ppu_table *table = add_table(comparison, dataset, member.scope);
    if (!table) {
        return ppu_out_of_memory(err);
    }
    take_results(comparison, table, member.benchmark);
    table->benchmark = member.scope->benchmark ? member.scope->benchmark : table->benchmark;
    return ppu_table_estimate_functions(comparison, table, err);
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    int order = PPU_COMPARE(a->scope, b->scope);
    return order ? order : PPU_COMPARE(a->benchmark, b->benchmark);
}

static ppu_status check_stacks(const struct ppu_comparison *comparison,
                               const struct ppu_dataset *dataset,
                               const struct ppu_benchmark *example, struct ppu_error *err)
{
    const struct ppu_scope *whole = dataset->scopes.items;
    double all = ppu_scope_weight(whole, PPU_BEFORE) + ppu_scope_weight(whole, PPU_AFTER);
    double inside =
        dataset->weight_in_benchmarks[PPU_BEFORE] + dataset->weight_in_benchmarks[PPU_AFTER];
    /* The stacks of b.Run(name, helper()) do not name their benchmark, but its results count. */
    bool is_unnamed = dataset->has_harness && !dataset->has_benchmark_frame;
    if (all > 0 && inside <= 0 && dataset->metric == PPU_NS_PER_OP && !is_unnamed &&
        comparison->has_given_results && ppu_is_go_benchmark(ppu_bytes_of(example->function))) {
        return ppu_fail(err, PPU_FAILED, "give the output of the runs that wrote these profiles",
                        "no %s stack is in a benchmark of -bench, such as %s",
                        ppu_dataset_title(dataset).text, example->function);
    }
    if (inside > 0 && all - inside > 0.01 * inside) {
        ppu_note(comparison->notes,
                 "left out the %.0f%% of %s that is in no benchmark's stacks, such as the "
                 "background work of the runtime",
                 100 * (all - inside) / all, ppu_dataset_title(dataset).text);
    }
    return PPU_OK;
}

/* Adds no table if no benchmark has the dataset's metric on both sides. */
static ppu_status add_benchmarks(struct ppu_comparison *comparison,
                                 const struct ppu_dataset *dataset, struct ppu_error *err)
{
    const struct ppu_benchmarks *after = &comparison->benchmarks[PPU_AFTER];
    PPU_AUTO_FREE struct member *members = ppu_calloc(after->all.count, sizeof *members);
    if (!members) {
        return ppu_out_of_memory(err);
    }
    enum ppu_metric metric = dataset->metric;
    /* Without any, the stacks of one benchmark cannot be told from those of the others. */
    bool has_benchmark_stacks = dataset->weight_in_benchmarks[PPU_BEFORE] > 0 ||
                                dataset->weight_in_benchmarks[PPU_AFTER] > 0;
    size_t count = 0;
    for (size_t i = 0; i < after->all.count; i++) {
        const struct ppu_benchmark *own = &after->all.items[i];
        if (own->match && own->values[metric].count && own->match->values[metric].count) {
            const struct ppu_scope *scope =
                has_benchmark_stacks ? ppu_dataset_scope_of(dataset, own) : NULL;
            members[count++] = (struct member){scope ? scope : dataset->scopes.items, own};
        }
    }
    if (!count) {
        return PPU_OK;
    }
    PPU_TRY(check_stacks(comparison, dataset, members->benchmark, err));
    qsort(members, count, sizeof *members, compare_members);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && members[end].scope == members[first].scope) {
            end++;
        }
        if (end - first == 1) {
            PPU_TRY(add_single(comparison, dataset, members[first], err));
        } else {
            PPU_TRY(add_sum(comparison, dataset, members + first, end - first, err));
        }
    }
    return PPU_OK;
}

struct run_values {
    struct ppu_values totals[PPU_SIDE_COUNT];
    struct ppu_values elapsed[PPU_SIDE_COUNT];
};

static void drop_run_values(struct run_values *values)
{
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        free(values->totals[side].items);
        free(values->elapsed[side].items);
    }
}

/* Takes the totals from the kernel's count, where `run` has kept that for every run. */
static ppu_status take_measurements(const struct ppu_comparison *comparison,
                                    struct ppu_table *table, struct ppu_error *err)
{
    PPU_AUTO(drop_run_values) struct run_values values = {0};
    bool are_all_exact = true;
    double waiting = 0, working = 0;
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        double ops = table->basis == PPU_BASIS_PER_OP ? comparison->options->ops[side] : 1;
        for (size_t i = 0; i < table->scope->runs[side].count; i++) {
            const struct ppu_run *run = &table->scope->runs[side].items[i];
            double total = run->exact_nanos > 0 ? run->exact_nanos : run->total.sum;
            /* For one thread, this leaves out the time that it waited for a core. */
            double elapsed =
                comparison->is_parallel ? (double)run->duration_nanos : total + run->waiting_nanos;
            are_all_exact &= run->exact_nanos > 0;
            waiting += run->waiting_nanos;
            working += total;
            if (!PPU_PUSH(values.totals[side], total / ops) ||
                !PPU_PUSH(values.elapsed[side], elapsed / ops)) {
                return ppu_out_of_memory(err);
            }
        }
    }
    table->is_measured = comparison->is_paired || are_all_exact;
    if (table->is_measured) {
        table->knows_spread = table->runs[PPU_BEFORE] > 1 && table->runs[PPU_AFTER] > 1;
        table->total = test_values(comparison, &values.totals[PPU_BEFORE],
                                   &values.totals[PPU_AFTER], table->samples);
    }
    bool waits = waiting > working / 200; /* Under 0.5%, wall time would only repeat CPU time. */
    if (are_all_exact && (comparison->is_parallel || waits)) {
        table->other_totals[PPU_WALL_NS_PER_OP] = test_values(
            comparison, &values.elapsed[PPU_BEFORE], &values.elapsed[PPU_AFTER], table->samples);
    }
    return PPU_OK;
}

static ppu_status add_whole_dataset(struct ppu_comparison *comparison,
                                    const struct ppu_dataset *dataset, struct ppu_error *err)
{
    struct ppu_table *table = add_table(comparison, dataset, dataset->scopes.items);
    if (!table) {
        return ppu_out_of_memory(err);
    }
    bool has_ops = comparison->options->ops[PPU_AFTER] > 0 && !ppu_type_is_level(dataset->type);
    table->basis = has_ops                                 ? PPU_BASIS_PER_OP
                   : looks_time_bound(comparison, dataset) ? PPU_BASIS_SHARES
                                                           : PPU_BASIS_TOTALS;
    table->clock = dataset->type == PPU_TYPE_CPU    ? PPU_CLOCK_CPU
                   : dataset->type == PPU_TYPE_WALL ? PPU_CLOCK_WALL
                                                    : PPU_CLOCK_NONE;
    if (table->basis == PPU_BASIS_SHARES) {
        ppu_warn_of(comparison->notes, PPU_FLAW_TIME_BOUND,
                    "the %s profiles look time-bound, so their totals mean nothing, and shares are "
                    "compared; for the cost of an operation give %s, or -ops and -base_ops",
                    ppu_dataset_title(dataset).text,
                    dataset->metric != PPU_NS_PER_OP && comparison->benchmarks[PPU_AFTER].all.count
                        ? "output of -benchmem"
                        : "-bench and -base_bench");
    } else {
        PPU_TRY(take_measurements(comparison, table, err));
    }
    if (dataset->guesses_counts) {
        ppu_note(
            comparison->notes,
            "the %s profiles do not count their samples, so the sampling error is a cautious guess",
            ppu_dataset_title(dataset).text);
    }
    return ppu_table_estimate_functions(comparison, table, err);
}

static ppu_status match_benchmarks(struct ppu_comparison *comparison, struct ppu_error *err)
{
    struct ppu_benchmarks *sides = comparison->benchmarks;
    size_t count = 0;
    PPU_TRY(ppu_benchmarks_match(&sides[PPU_BEFORE], &sides[PPU_AFTER], &count, err));
    if (!count && comparison->has_given_results && !ppu_comparison_failed_benchmark(comparison)) {
        return ppu_fail(err, PPU_FAILED, NULL,
                        "-bench and -base_bench have no benchmark in common");
    }
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        for (size_t i = 0; i < sides[side].all.count; i++) {
            const struct ppu_benchmark *own = &sides[side].all.items[i];
            const char *side_name = side == PPU_BEFORE ? "the base" : "the new side";
            if (own->has_failed) {
                ppu_warn_of(comparison->notes, PPU_FLAW_ONE_SIDED, "%s failed on %s", own->name,
                            side_name);
            } else if (!own->match) {
                ppu_warn_of(comparison->notes, PPU_FLAW_ONE_SIDED,
                            "%s is not compared, since only %s has it", own->name, side_name);
            }
        }
    }
    return PPU_OK;
}

ppu_status ppu_comparison_estimate(struct ppu_comparison *comparison, struct ppu_error *err)
{
    ppu_comparison_drop_tables(comparison);
    PPU_TRY(match_benchmarks(comparison, err));
    unsigned types[PPU_SIDE_COUNT] = {0};
    for (size_t i = 0; i < comparison->datasets.count; i++) {
        const struct ppu_dataset *dataset = comparison->datasets.items[i];
        enum ppu_side side = dataset->run_counts[PPU_BEFORE] ? PPU_BEFORE : PPU_AFTER;
        size_t count = comparison->tables.count;
        types[side] |= 1u << dataset->type;
        if (dataset->run_counts[side] && !dataset->run_counts[!side]) {
            ppu_warn_of(comparison->notes, PPU_FLAW_ONE_SIDED,
                        "%s is not compared, since %s has no such profile",
                        ppu_dataset_title(dataset).text,
                        side == PPU_BEFORE ? "the new side" : "the base");
            continue;
        }
        if (dataset->metric != PPU_NO_METRIC && comparison->options->ops[PPU_AFTER] <= 0) {
            PPU_TRY(add_benchmarks(comparison, dataset, err));
        }
        if (comparison->tables.count == count && dataset->run_counts[side]) {
            PPU_TRY(add_whole_dataset(comparison, dataset, err));
        }
    }
    return comparison->tables.count || comparison->failed_command ||
                   ppu_comparison_failed_benchmark(comparison)
               ? PPU_OK
               : ppu_fail(err, PPU_FAILED, NULL,
                          "there is nothing to compare: the base has %s, and the new side %s",
                          ppu_types_text(types[PPU_BEFORE]).text,
                          ppu_types_text(types[PPU_AFTER]).text);
}
