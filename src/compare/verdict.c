/* Turns the tests of a table into its verdict. The totals of equal work decide, and functions
 * explain. Data that cannot show a slowdown never passes. */
#include "compare/dataset.h"

#include <math.h>

/* Finds what keeps a clear difference from being a regression, or its lack from being a pass. */
static enum ppu_obstacle find_obstacle(const struct ppu_comparison *comparison,
                                       const struct ppu_table *table)
{
    if (table->basis == PPU_BASIS_SHARES) {
        return PPU_OBSTACLE_TIME_BOUND;
    }
    if (table->basis == PPU_BASIS_TOTALS && table->dataset->has_counters) {
        return PPU_OBSTACLE_COUNTERS;
    }
    bool is_time = table->dataset->type == PPU_TYPE_CPU || table->dataset->type == PPU_TYPE_WALL;
    return is_time && comparison->cpu_models[1] ? PPU_OBSTACLE_CPU_MODELS : PPU_OBSTACLE_NONE;
}

/* Cost that only moved, as by a rename or inlining, is a gain here and a loss elsewhere. So a
 * function fails only if the total grew by half as much, and if its growth is still over the
 * limit, and at least half there, once all that other functions lost is taken off. */
static void spare_moved_cost(struct ppu_table *table, double limit, bool can_fail)
{
    double lost = 0;
    for (size_t i = 0; i < table->functions.count; i++) {
        const struct ppu_test *self = &table->functions.items[i].self;
        bool has_lost = self->trend == PPU_FASTER || self->sides[PPU_AFTER].mean <= 0;
        lost -= has_lost ? ppu_test_growth(self) : 0;
    }
    const struct ppu_test *total = &table->total;
    can_fail &= total->trend == PPU_SLOWER;
    for (size_t i = 0; i < table->functions.count; i++) {
        struct ppu_compared_function *function = &table->functions.items[i];
        struct ppu_test *tests[] = {&function->self, &function->cumulative};
        for (size_t j = 0; j < PPU_COUNT(tests); j++) {
            double growth = ppu_test_growth(tests[j]);
            tests[j]->fails &= can_fail && ppu_test_growth(total) >= growth / 2 &&
                               growth - lost >= growth / 2 &&
                               growth - lost > limit * tests[j]->sides[PPU_BEFORE].mean;
        }
    }
}

void ppu_table_limit_failures(const struct ppu_comparison *comparison, struct ppu_table *table)
{
    table->obstacle = table->is_sum ? PPU_OBSTACLE_NONE : find_obstacle(comparison, table);
    bool can_fail = !table->is_sum && !table->obstacle && table->knows_spread;
    table->total.fails &= can_fail;
    for (enum ppu_metric metric = 0; metric < PPU_METRIC_COUNT; metric++) {
        table->other_totals[metric].fails &= can_fail && metric == PPU_WALL_NS_PER_OP;
    }
    spare_moved_cost(table, comparison->options->fail_over, can_fail);
}

static bool seems_over(const struct ppu_test *test, double limit)
{
    return ppu_test_growth(test) > (limit + 1e-9) * test->sides[PPU_BEFORE].mean;
}

static bool rules_out_limit(const struct ppu_comparison *comparison, const struct ppu_table *table)
{
    double highest = 1 + comparison->options->fail_over;
    const struct ppu_test *wall = &table->other_totals[PPU_WALL_NS_PER_OP];
    /* Other jobs move a clock's reading so much that it would hardly ever rule anything out. */
    bool is_wall_steady = !table->benchmark && !comparison->is_parallel;
    return table->knows_spread && table->total.change.highest_ratio <= highest &&
           (!is_wall_steady || wall->change.highest_ratio <= highest);
}

void ppu_table_decide(const struct ppu_comparison *comparison, struct ppu_table *table)
{
    double limit = comparison->options->fail_over;
    const struct ppu_test *wall = &table->other_totals[PPU_WALL_NS_PER_OP];
    table->fails |= wall->fails;
    if (limit < 0 || table->is_sum || table->fails) {
        table->obstacle = PPU_OBSTACLE_NONE;
    } else if (table->obstacle) {
        return;
    } else if (seems_over(&table->total, limit) || seems_over(wall, limit)) {
        table->obstacle = table->knows_spread ? PPU_OBSTACLE_UNPROVEN : PPU_OBSTACLE_ONE_RUN;
    } else if (comparison->is_paired && table->dataset->type == PPU_TYPE_CPU &&
               !rules_out_limit(comparison, table)) {
        /* More pairs can be had, so a pass must rule the limit out. */
        table->obstacle = PPU_OBSTACLE_IMPRECISE;
    }
}

const char *ppu_comparison_failed_benchmark(const struct ppu_comparison *comparison)
{
    for (enum ppu_side side = PPU_SIDE_COUNT; side-- > 0;) {
        const struct ppu_benchmarks *benchmarks = &comparison->benchmarks[side];
        for (size_t i = 0; i < benchmarks->all.count; i++) {
            if (benchmarks->all.items[i].has_failed) {
                return benchmarks->all.items[i].name;
            }
        }
    }
    return NULL;
}

void ppu_comparison_decide(struct ppu_comparison *comparison)
{
    bool fails = false;
    bool is_undecided =
        comparison->failed_command || ppu_comparison_failed_benchmark(comparison) != NULL;
    for (size_t i = 0; i < comparison->tables.count; i++) {
        fails |= comparison->tables.items[i].fails;
        is_undecided |= comparison->tables.items[i].obstacle != PPU_OBSTACLE_NONE;
    }
    comparison->verdict = comparison->options->fail_over < 0 ? PPU_NO_VERDICT
                          : fails                            ? PPU_REGRESSION
                          : is_undecided                     ? PPU_UNDECIDED
                                                             : PPU_PASS;
}

double ppu_comparison_rules_out(const struct ppu_comparison *comparison)
{
    double ratio = comparison->lacks_base ? INFINITY : 1;
    for (size_t i = 0; i < comparison->tables.count; i++) {
        const struct ppu_table *table = &comparison->tables.items[i];
        const struct ppu_test *total = &table->total;
        if (!table->is_sum && total->sides[PPU_AFTER].mean > 0) {
            ratio = fmax(ratio, table->knows_spread ? total->change.highest_ratio : INFINITY);
        }
    }
    return ratio - 1;
}
