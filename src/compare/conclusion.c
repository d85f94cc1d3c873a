/* Says the verdict in words. An undecided one says what would decide it. */
#include "compare/dataset.h"

#include <math.h>

static const struct {
    const char *code, *cause, *cure;
} obstacles[PPU_OBSTACLE_COUNT] = {
    [PPU_OBSTACLE_UNPROVEN] = {"unproven",
                               "seems to be over the limit, but noise could explain that",
                               "More or longer runs would decide"},
    [PPU_OBSTACLE_ONE_RUN] = {"one_run",
                              "seems to be over the limit, but one run a side proves nothing",
                              "Record each side five times, or use -against"},
    [PPU_OBSTACLE_IMPRECISE] = {"imprecise", "varies too much to rule out such a slowdown",
                                "A longer -for, a quieter machine or a higher limit would decide"},
    [PPU_OBSTACLE_TIME_BOUND] = {"time_bound",
                                 "ran for a fixed time, so its total cannot show a slowdown",
                                 "Give the harness's results with -bench and -base_bench, or -ops "
                                 "and -base_ops, or let it do a fixed amount of work"},
    [PPU_OBSTACLE_COUNTERS] = {"counters",
                               "counts since a process began, so it follows that process's age",
                               "Say how much work each side did, with -ops and -base_ops"},
    [PPU_OBSTACLE_CPU_MODELS] = {"cpu_models", "was recorded on different CPU models",
                                 "Record both sides on one machine, as -against does"},
};

const char *ppu_obstacle_code(enum ppu_obstacle obstacle)
{
    return obstacles[obstacle].code;
}

static void tell_obstacle(const struct ppu_comparison *comparison, enum ppu_obstacle obstacle,
                          struct ppu_buffer *out)
{
    const struct ppu_table *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < comparison->tables.count; i++) {
        const struct ppu_table *table = &comparison->tables.items[i];
        first = first || table->obstacle != obstacle ? first : table;
        count += table->obstacle == obstacle;
    }
    if (!first) {
        return;
    }
    ppu_buffer_printf(out, " %.200s",
                      first->benchmark ? first->benchmark : ppu_dataset_title(first->dataset).text);
    if (count > 1) {
        ppu_buffer_printf(out, ", like %zu more,", count - 1);
    }
    ppu_buffer_printf(out, " %s", obstacles[obstacle].cause);
    if (obstacle == PPU_OBSTACLE_CPU_MODELS) {
        ppu_buffer_printf(out, " (%s; %s)", comparison->cpu_models[0], comparison->cpu_models[1]);
    }
    bool needs_time = comparison->is_paired && ppu_runs_can_remove(obstacle);
    ppu_buffer_printf(out, ". %s.", obstacles[needs_time ? PPU_OBSTACLE_IMPRECISE : obstacle].cure);
}

static void tell_undecided(const struct ppu_comparison *comparison, struct ppu_buffer *out)
{
    const char *benchmark = ppu_comparison_failed_benchmark(comparison);
    ppu_buffer_printf(out, "Undecided: a slowdown of over %g%% is neither proven nor ruled out.",
                      100 * comparison->options->fail_over);
    if (benchmark) {
        ppu_buffer_printf(out, " %.200s failed. Mend it, and run again.", benchmark);
    } else if (comparison->failed_command) {
        ppu_buffer_printf(out, " The command failed in %.200s. Mend it, and run again.",
                          comparison->failed_command);
    }
    for (enum ppu_obstacle obstacle = 1; (int)obstacle < PPU_OBSTACLE_COUNT; obstacle++) {
        tell_obstacle(comparison, obstacle, out);
    }
}

void ppu_comparison_conclude(const struct ppu_comparison *comparison, struct ppu_buffer *out)
{
    double limit = 100 * comparison->options->fail_over;
    double ruled_out = 100 * ppu_comparison_rules_out(comparison);
    if (comparison->lacks_base) {
        ppu_buffer_printf(out, "%sthe base has nothing to compare with yet.",
                          comparison->verdict ? "Pass: " : "Skipped: ");
    } else if (comparison->verdict == PPU_UNDECIDED) {
        tell_undecided(comparison, out);
    } else if (comparison->verdict == PPU_REGRESSION) {
        ppu_buffer_printf(
            out, "Regression: what is marked grew by more than %g%%, beyond what noise explains.",
            limit);
    } else if (comparison->verdict == PPU_PASS) {
        ppu_buffer_printf(out, "Pass: no total grew by more than %g%%.", limit);
        if (ruled_out <= 0) {
            ppu_buffer_puts(out, " These runs rule out any slowdown.");
        } else if (isfinite(ruled_out)) {
            ppu_buffer_printf(out, " These runs rule out a slowdown of over %.1f%%.",
                              ceil(10 * ruled_out) / 10);
        } else {
            ppu_buffer_puts(out, " But so few runs rule out no slowdown of any size.");
        }
    }
}
