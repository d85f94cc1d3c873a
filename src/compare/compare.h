/* Judges whether a program got slower between two sets of runs, and where. Each profile is added to
 * the dataset of its type. Judging then makes one table for each benchmark or type, tests all of
 * its figures together, and draws the verdict from the tables' totals. */
#ifndef PPU_COMPARE_COMPARE_H
#define PPU_COMPARE_COMPARE_H

#include "base/json.h"
#include "compare/benchmarks.h"
#include "profile/finished.h"
#include "profile/merge.h"
#include "profile/subtract.h"

struct ppu_compare_options {
    double fail_over; /* This is a fraction. If it is negative, nothing fails. */
    double min_share;
    bool allows_no_base;
    double ops[PPU_SIDE_COUNT]; /* Each run did so many operations, or 0 if that is unknown. */
    struct ppu_names benchmark_sources[PPU_SIDE_COUNT];
};

enum ppu_basis { PPU_BASIS_TOTALS, PPU_BASIS_SHARES, PPU_BASIS_PER_OP };
enum ppu_trend { PPU_CANNOT_TELL, PPU_SLOWER, PPU_FASTER };
enum ppu_clock { PPU_CLOCK_NONE, PPU_CLOCK_CPU, PPU_CLOCK_WALL };
enum ppu_comparison_verdict { PPU_NO_VERDICT, PPU_PASS, PPU_REGRESSION, PPU_UNDECIDED };

/* An obstacle is the reason why a table neither passes nor fails. */
enum ppu_obstacle {
    PPU_OBSTACLE_NONE,
    PPU_OBSTACLE_UNPROVEN,
    PPU_OBSTACLE_ONE_RUN,
    PPU_OBSTACLE_IMPRECISE,
    PPU_OBSTACLE_TIME_BOUND,
    PPU_OBSTACLE_COUNTERS,
    PPU_OBSTACLE_CPU_MODELS,
};
enum { PPU_OBSTACLE_COUNT = PPU_OBSTACLE_CPU_MODELS + 1 };

static inline bool ppu_runs_can_remove(enum ppu_obstacle obstacle)
{
    return obstacle && obstacle <= PPU_OBSTACLE_IMPRECISE;
}

/* A test compares one quantity between the two sides. */
struct ppu_test {
    struct ppu_estimate sides[PPU_SIDE_COUNT];
    struct ppu_change change;
    enum ppu_trend trend;
    bool is_paired;
    bool is_major; /* It holds -min_share on a side. */
    bool fails;
};

static inline double ppu_test_growth(const struct ppu_test *test)
{
    return test->sides[PPU_AFTER].mean - test->sides[PPU_BEFORE].mean;
}

static inline bool ppu_test_is_empty(const struct ppu_test *test)
{
    return test->sides[PPU_BEFORE].mean <= 0 && test->sides[PPU_AFTER].mean <= 0;
}

struct ppu_compared_function {
    const char *name;
    uint32_t id;
    struct ppu_test self;
    struct ppu_test cumulative;
    double own_change;     /* This much of its change is not explained by a callee. */
    double rerouted;       /* This much only moved here, as calls do to a new wrapper. */
    bool shows_cumulative; /* Its change is in what it calls. */
    bool is_only_caller;   /* It changed only because its callees did. */
    bool is_listed;
    int rank; /* A higher one is listed first. */
};

static inline const struct ppu_test *ppu_shown_test(const struct ppu_compared_function *function)
{
    return function->shows_cumulative ? &function->cumulative : &function->self;
}

/* A table is the result for one type of profile, or for one benchmark. */
struct ppu_table {
    const struct ppu_dataset *dataset;
    const struct ppu_scope *scope; /* It is NULL for a benchmark that a sum stands for. */
    const char *benchmark;         /* These two are NULL for a whole profile. */
    const char *package;
    /* Benchmarks whose stacks cannot be told apart follow their sum, which has the functions. */
    bool is_sum;
    size_t member_count;
    /* The total is the harness's or the kernel's figure, and the functions are shares of it. */
    bool is_measured;
    enum ppu_clock clock;
    enum ppu_basis basis;
    const char *unit; /* The figures are in nanoseconds, bytes, or the column's own unit. */
    size_t runs[PPU_SIDE_COUNT];
    double samples[PPU_SIDE_COUNT];
    bool knows_spread;
    /* The least and the greatest factor by which scaling to the sum of sub-benchmarks may miss a
     * function's growth. Both are 0 if it has none. */
    double member_ratios[2];
    double record_longer; /* If it is over 1, the runs should be this much longer. */
    struct ppu_test total;
    /* A total of time may come with bytes, allocations and wall time. The rest are empty. */
    struct ppu_test other_totals[PPU_METRIC_COUNT];
    PPU_ARRAY(struct ppu_compared_function) functions; /* The causes come first. */
    bool fails;
    enum ppu_obstacle obstacle;
};

static inline bool ppu_table_takes_shares(const struct ppu_table *table)
{
    return table->is_measured || table->basis == PPU_BASIS_SHARES;
}

/* Set the first three fields, and zero the rest. */
struct ppu_comparison {
    const struct ppu_compare_options *options;
    const struct ppu_notes *notes;
    bool keeps_profiles; /* A picture needs the profiles themselves. */

    /* The caller sets what it knows of the runs. */
    bool has_given_results; /* It has added the benchmarks, so those in profiles are not used. */
    bool is_filtered;       /* Samples were dropped, so the kernel's count is not their total. */
    bool is_paired;         /* The nth runs of the two sides were made together. */
    double paired_risk;     /* This look may take this risk of erring in each direction. */
    bool has_fixed_work;    /* Its runs took longer when they got less of a core. */
    bool stops_by_clock;    /* Its runs took the same time however much of a core they got. */
    bool lacks_base;        /* There is nothing to compare with yet, and the options allow that. */
    const char *titles[PPU_SIDE_COUNT]; /* NULL names a side by its sources. */
    PPU_ARRAY(const char *) links;      /* These lead to the runs in the console. */

    /* The runs tell the following of themselves. */
    bool is_time_bound;
    bool is_parallel;
    const char *failed_command; /* This names a run whose command failed, or is NULL. */
    const char *cpu_models[2];  /* These are the first seen and any other, or NULL. */

    struct ppu_benchmarks benchmarks[PPU_SIDE_COUNT];
    struct ppu_benchmarks beside_base; /* A base takes these if its profiles hold no results. */
    enum ppu_side side;                /* This side is being read. */
    struct ppu_source_names sources[PPU_SIDE_COUNT];
    PPU_ARRAY(struct ppu_dataset *) datasets;
    PPU_KEYED_ARRAY(const char *) functions; /* A function's id is the position of its name here. */
    struct ppu_arena texts;
    PPU_ARRAY(struct ppu_table) tables;
    enum ppu_comparison_verdict verdict;
};

void ppu_comparison_free(struct ppu_comparison *comparison);
/* Takes each profile as one run of a side. Read the benchmarks first. */
struct ppu_consumer ppu_comparison_consumer(struct ppu_comparison *comparison, enum ppu_side side);
/* Lets a harness's results be judged without any profile. */
ppu_status ppu_comparison_add_empty_dataset(struct ppu_comparison *comparison,
                                            struct ppu_error *err) PPU_MUST_CHECK;
/* Fills in the tables and the verdict, anew after further runs. Fails if there is nothing to
 * compare. */
ppu_status ppu_comparison_judge(struct ppu_comparison *comparison, struct ppu_error *err)
    PPU_MUST_CHECK;

/* If the runs are made in pairs, call this after each pair. If a look is due, it judges the runs so
 * far, and sets `*is_over` if more pairs would not help. */
ppu_status ppu_comparison_look(struct ppu_comparison *comparison, size_t pairs, bool *is_over,
                               struct ppu_error *err) PPU_MUST_CHECK;

/* These append; check `out` afterwards. `most` bounds the functions listed in a table. */
void ppu_comparison_write_text(const struct ppu_comparison *comparison, size_t most,
                               struct ppu_buffer *out);
void ppu_comparison_write_markdown(const struct ppu_comparison *comparison, size_t most,
                                   struct ppu_buffer *out);
/* Adds the verdict and the member "comparisons" to the open object. */
void ppu_comparison_put_json(const struct ppu_comparison *comparison, struct ppu_json_stream *json);

/* A difference holds both sides in one profile, with the base's samples labelled. */
struct ppu_difference {
    struct ppu_profile *profile;
    const char *type;
    struct ppu_buffer words;   /* They name the sides and the scale. */
    struct ppu_buffer verdict; /* It goes into struct ppu_view. */
};

/* Call only one of these two, and once. The first gives the worst benchmark or type, scaled as in
 * its table. The second gives all of them with their tables, for the page to scale. */
ppu_status ppu_comparison_difference(struct ppu_comparison *comparison,
                                     struct ppu_difference *difference, struct ppu_error *err)
    PPU_MUST_CHECK;
ppu_status ppu_comparison_page(struct ppu_comparison *comparison, size_t most,
                               struct ppu_difference *difference, struct ppu_error *err)
    PPU_MUST_CHECK;
void ppu_difference_free(struct ppu_difference *difference);

#endif
