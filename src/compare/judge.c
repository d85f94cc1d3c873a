/* Tests all estimates together, so that their risks add up to 5%. Then it finds the causes: a
 * function is one if its change is its own, and not just that of something that it calls. */
#include "compare/dataset.h"
#include "harness/measurement.h"

#include <math.h>

/* The 5% chance of any wrong interval is shared out by Bonferroni's rule. Most of it goes to the
 * few tests that can fail a job, so that thousands of small functions do not blunt them. */
#define MAJOR_RISK 0.045
#define MINOR_RISK 0.005
/* The totals decide, so they get this part of the major risk. */
#define PART_FOR_TOTALS 0.75
#define USUAL_THRESHOLD 0.1
#define LEAST_SHARE_LISTED 0.01
#define LEAST_PART_OF_A_CAUSE 0.25

struct judging {
    const struct ppu_compare_options *options;
    double paired_risk;
    size_t paired_count;
    size_t total_count;       /* So many distinct tests decide. They count as major ones too. */
    struct ppu_map *distinct; /* A chain of callers with the same weights is one test. */
    size_t counts[2];         /* These count the minor and the major tests. */
    bool lacks_memory;
};

typedef void test_step(struct judging *judging, const struct ppu_table *table,
                       struct ppu_test *test);

static void for_each_test(struct ppu_comparison *comparison, struct judging *judging,
                          test_step *step)
{
    for (size_t i = 0; i < comparison->tables.count; i++) {
        struct ppu_table *table = &comparison->tables.items[i];
        if (table->basis != PPU_BASIS_SHARES) {
            step(judging, table, &table->total);
        }
        for (enum ppu_metric metric = 0; metric < PPU_METRIC_COUNT; metric++) {
            if (!ppu_test_is_empty(&table->other_totals[metric])) {
                step(judging, table, &table->other_totals[metric]);
            }
        }
        for (size_t j = 0; j < table->functions.count; j++) {
            step(judging, table, &table->functions.items[j].self);
            step(judging, table, &table->functions.items[j].cumulative);
        }
    }
}

static bool holds(const struct ppu_table *table, const struct ppu_test *test, double share)
{
    bool does = false;
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        double mean = test->sides[side].mean;
        does |= mean > 0 && mean >= share * ppu_table_whole(table, side);
    }
    return does;
}

/* Tells whether the test is of a total that can fail the job by itself. */
static bool decides(const struct ppu_table *table, const struct ppu_test *test)
{
    return test == &table->total || test == &table->other_totals[PPU_WALL_NS_PER_OP];
}

static bool is_of_function(const struct ppu_table *table, const struct ppu_test *test)
{
    return test != &table->total && test != &table->other_totals[PPU_BYTES_PER_OP] &&
           test != &table->other_totals[PPU_ALLOCS_PER_OP] && !decides(table, test);
}

static void count_test(struct judging *judging, const struct ppu_table *table,
                       struct ppu_test *test)
{
    test->is_major = decides(table, test) || (is_of_function(table, test) &&
                                              holds(table, test, judging->options->min_share));
    judging->paired_count += test->is_paired && decides(table, test);
    float means[] = {(float)test->sides[PPU_BEFORE].mean, (float)test->sides[PPU_AFTER].mean};
    uint64_t key = ppu_hash_bytes(means, sizeof means, (uintptr_t)table + test->is_major);
    bool is_new = !ppu_map_has(judging->distinct, key);
    judging->counts[test->is_major] += is_new;
    judging->total_count += is_new && decides(table, test);
    judging->lacks_memory |= !ppu_map_put(judging->distinct, key, 1);
}

/* Each sub-benchmark runs for the same time whatever it costs, so a function's share does not
 * follow their sum. Its interval must hold whichever of them it belongs to. */
static struct ppu_change change_of(const struct ppu_table *table, const struct ppu_test *test,
                                   double risk)
{
    if (test->is_paired) {
        return ppu_change_in_pairs(test->sides[PPU_BEFORE], test->sides[PPU_AFTER], risk);
    }
    if (!is_of_function(table, test) || table->member_ratios[0] <= 0) {
        return ppu_change_between(test->sides[PPU_BEFORE], test->sides[PPU_AFTER], risk);
    }
    struct ppu_change ends[2];
    for (size_t i = 0; i < PPU_COUNT(ends); i++) {
        struct ppu_estimate factor = {table->member_ratios[i], 0, 0};
        ends[i] = ppu_change_between(test->sides[PPU_BEFORE],
                                     ppu_estimate_product(test->sides[PPU_AFTER], factor), risk);
    }
    ends[0].high = ends[1].high;
    ends[0].highest_ratio = ends[1].highest_ratio;
    return ends[0];
}

static double risk_of(const struct judging *judging, const struct ppu_table *table,
                      const struct ppu_test *test)
{
    size_t totals = judging->total_count, functions = judging->counts[true] - totals;
    if (!test->is_major) {
        return MINOR_RISK / (double)judging->counts[false];
    }
    if (!totals || !functions) {
        return MAJOR_RISK / (double)judging->counts[true];
    }
    return decides(table, test) ? MAJOR_RISK * PART_FOR_TOTALS / (double)totals
                                : MAJOR_RISK * (1 - PART_FOR_TOTALS) / (double)functions;
}

static void run_test(struct judging *judging, const struct ppu_table *table, struct ppu_test *test)
{
    double risk = risk_of(judging, table, test);
    /* Only one end of the interval can fail a job wrongly, so that end gets all the risk. */
    double failing_risk = 2 * risk;
    if (judging->paired_risk > 0 && test->is_paired && decides(table, test)) {
        risk = failing_risk = 2 * judging->paired_risk / (double)judging->paired_count;
    } else if (judging->paired_risk > 0) {
        /* A function is tested at every look too, so it may spend only that look's part. */
        failing_risk *= judging->paired_risk / MAJOR_RISK;
    }
    test->change = change_of(table, test, risk);
    /* Exact results, such as B/op, differ only by rounding if they are equal. */
    double least = 1e-9 * test->sides[PPU_BEFORE].mean;
    test->trend = test->change.low > least     ? PPU_SLOWER
                  : test->change.high < -least ? PPU_FASTER
                                               : PPU_CANNOT_TELL;
    if (judging->options->fail_over >= 0 && test->is_major && test->trend == PPU_SLOWER) {
        struct ppu_change one_sided = change_of(table, test, failing_risk);
        test->fails = one_sided.lowest_ratio > 1 + judging->options->fail_over;
    }
}

static int compare_ids(const void *key, const void *function)
{
    return PPU_COMPARE(*(const uint32_t *)key,
                       ((const struct ppu_compared_function *)function)->id);
}

static struct ppu_compared_function *function_of(const struct ppu_table *table, uint32_t id)
{
    return bsearch(&id, table->functions.items, table->functions.count,
                   sizeof *table->functions.items, compare_ids);
}

/* Sets `own_change` and `rerouted`. A function's own change is that with its callees, less the
 * calls to those that changed for reasons of their own. */
static void subtract_callees(struct ppu_table *table, const struct ppu_scope *scope)
{
    double scales[PPU_SIDE_COUNT];
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        double weight = ppu_scope_weight(scope, side);
        scales[side] = weight > 0 ? ppu_table_whole(table, side) / weight : 0;
    }
    for (size_t i = 0; i < table->functions.count; i++) {
        struct ppu_compared_function *function = &table->functions.items[i];
        function->own_change = ppu_test_growth(&function->cumulative);
    }
    for (size_t i = 0; i < scope->calls.count; i++) {
        const struct ppu_call *call = &scope->calls.items[i];
        struct ppu_compared_function *caller = function_of(table, call->caller);
        const struct ppu_compared_function *callee = function_of(table, call->callee);
        if (!caller || !callee) {
            continue;
        }
        double growth =
            call->sums[PPU_AFTER] * scales[PPU_AFTER] - call->sums[PPU_BEFORE] * scales[PPU_BEFORE];
        /* If the callee's own total did not change as much, the rest was only rerouted to it. */
        double real =
            fmax(fmin(0, growth), fmin(fmax(0, growth), ppu_test_growth(&callee->cumulative)));
        caller->rerouted += growth - real;
        /* A total can be sure of a change long before the samples of any one callee are. */
        bool explains = callee->cumulative.trend || callee->self.trend ||
                        real / ppu_test_growth(&caller->cumulative) >= LEAST_PART_OF_A_CAUSE;
        caller->own_change -= explains ? growth : growth - real;
    }
}

/* Decides whether the function is listed, with which of its two figures, and how high. It is a
 * cause if the change with its callees is mostly its own. Its self weight is shown if that has
 * changed, unless it is a cause and the self weight explains less than half. */
static void describe(const struct ppu_table *table, struct ppu_compared_function *function)
{
    double growth = ppu_test_growth(&function->cumulative);
    double own_growth = ppu_test_growth(&function->self);
    /* Each rule below asks whether something accounts for at least half of the growth. */
    function->cumulative.fails &= function->rerouted < growth / 2;
    bool is_cause = function->cumulative.trend && function->own_change / growth >= 0.5;
    function->shows_cumulative =
        function->cumulative.trend &&
        !(function->self.trend && (!is_cause || own_growth / growth >= 0.5));
    function->is_only_caller = function->shows_cumulative && !is_cause;
    function->own_change = function->shows_cumulative ? function->own_change : own_growth;
    const struct ppu_test *shown = ppu_shown_test(function);
    bool is_on_one_side = function->cumulative.sides[PPU_BEFORE].mean <= 0 ||
                          function->cumulative.sides[PPU_AFTER].mean <= 0;
    function->is_listed =
        !function->is_only_caller && (shown->trend || shown->is_major ||
                                      (is_on_one_side && holds(table, shown, LEAST_SHARE_LISTED)));
    /* A function that got faster does not explain a slower total. */
    bool is_contrary = table->total.trend == PPU_SLOWER && function->own_change < 0;
    /* Samples that were lost grow with their cause, so they go before it only if they are more. */
    int certainty = strcmp(function->name, PPU_NOT_SAMPLED) == 0
                        ? 0
                        : (shown->trend != PPU_CANNOT_TELL) + shown->fails;
    function->rank = function->is_only_caller ? 0 : is_contrary ? 1 : 2 + certainty;
}

/* Of two equal changes, as between two shares, the growth comes first. */
static double size_of(const struct ppu_compared_function *function)
{
    return fabs(function->own_change) * (function->own_change > 0 ? 1.001 : 1);
}

static int compare_functions(const void *left, const void *right)
{
    const struct ppu_compared_function *a = left;
    const struct ppu_compared_function *b = right;
    int order = PPU_COMPARE(b->is_listed, a->is_listed);
    order = order ? order : PPU_COMPARE(b->rank, a->rank);
    order = order ? order : PPU_COMPARE(size_of(b), size_of(a));
    return order ? order : strcmp(a->name, b->name);
}

/* What fails the job is always listed: if no cause does, then the innermost caller that does. */
static void settle_failure(struct ppu_table *table)
{
    struct ppu_compared_function *innermost = NULL;
    table->fails = table->total.fails;
    for (size_t i = 0; i < table->functions.count; i++) {
        struct ppu_compared_function *function = &table->functions.items[i];
        table->fails |= function->is_listed && ppu_shown_test(function)->fails;
        if ((function->self.fails || function->cumulative.fails) &&
            (!innermost || function->cumulative.sides[PPU_AFTER].mean <
                               innermost->cumulative.sides[PPU_AFTER].mean)) {
            innermost = function;
        }
    }
    if (innermost && !table->fails) {
        innermost->is_listed = table->fails = true;
        innermost->shows_cumulative = innermost->cumulative.fails;
    }
}

/* Sampling error shrinks with the root of the time. It should let the total show a change of the
 * threshold's size, and a function show a larger one that it seems to have. */
static double time_needed(const struct ppu_table *table, double threshold)
{
    const double width = 3; /* A major test reaches about so many standard errors. */
    double variance = 0;
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        bool is_free = table->is_measured && table->total.sides[side].mean <= 0;
        variance += is_free ? 0 : 1 / fmax(1, table->samples[side]);
    }
    /* A measured total does not depend on the number of samples. */
    double factor = table->is_measured ? 0 : variance * width * width / (threshold * threshold);
    bool has_verdict = table->total.trend;
    double for_suspect = 0;
    for (size_t i = 0; i < table->functions.count; i++) {
        const struct ppu_test *self = &table->functions.items[i].self;
        double growth = ppu_test_growth(self);
        double margin = self->change.high - growth;
        has_verdict |= self->trend != PPU_CANNOT_TELL;
        if (self->is_major && growth > 2 * threshold * self->sides[PPU_BEFORE].mean &&
            growth > 2 * margin / self->change.width) {
            for_suspect = fmax(for_suspect, 2 * margin * margin / (growth * growth));
        }
    }
    return has_verdict ? factor : fmax(factor, for_suspect);
}

ppu_status ppu_comparison_judge(struct ppu_comparison *comparison, struct ppu_error *err)
{
    PPU_TRY(ppu_comparison_estimate(comparison, err));
    PPU_AUTO(ppu_map_free) struct ppu_map distinct = {0};
    struct judging judging = {.options = comparison->options,
                              .paired_risk = comparison->paired_risk,
                              .distinct = &distinct};
    for_each_test(comparison, &judging, count_test);
    if (judging.lacks_memory) {
        return ppu_out_of_memory(err);
    }
    for_each_test(comparison, &judging, run_test);
    double threshold =
        comparison->options->fail_over > 0 ? comparison->options->fail_over : USUAL_THRESHOLD;
    for (size_t i = 0; i < comparison->tables.count; i++) {
        struct ppu_table *table = &comparison->tables.items[i];
        ppu_table_limit_failures(comparison, table);
        if (table->functions.count) {
            subtract_callees(table, table->scope);
        }
        for (size_t j = 0; j < table->functions.count; j++) {
            describe(table, &table->functions.items[j]);
        }
        settle_failure(table);
        ppu_table_decide(comparison, table);
        PPU_SORT(table->functions, compare_functions);
        bool is_sampled = table->scope && !comparison->is_paired &&
                          table->dataset->type != PPU_TYPE_THREADS &&
                          (table->functions.count || table->dataset->type == PPU_TYPE_CPU);
        table->record_longer = is_sampled ? time_needed(table, threshold) : 0;
    }
    ppu_comparison_decide(comparison);
    return PPU_OK;
}
