/* Compares two noisy means: by Welch's test, or in pairs (docs/compare.md has the method). */
#ifndef PPU_COMPARE_STATISTICS_H
#define PPU_COMPARE_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/alloc.h"

/* Sums over the runs of one side. Zeroed is empty. */
struct ppu_moments {
    double sum;
    double squares;
    double sampling; /* Variances that the sample counts alone would give. */
};

static inline void ppu_moments_add(struct ppu_moments *moments, double value, double variance)
{
    moments->sum += value;
    moments->squares += value * value;
    moments->sampling += variance;
}

/* The variance between the runs; 0 for one. */
double ppu_moments_spread(const struct ppu_moments *moments, size_t runs);

struct ppu_estimate {
    double mean;
    double variance;     /* Of the mean. */
    double freedom_term; /* The variance squared over its degrees of freedom, for Satterthwaite. */
};

/* What is known of the noise beyond one quantity's own runs. */
struct ppu_noise {
    double relative_variance; /* Between runs, over all functions and both sides. */
    size_t freedom;           /* The degrees that this has. */
    double sample_weight;     /* Of one sample. Not seeing any is as uncertain as seeing one. */
};

struct ppu_estimate ppu_estimate_of(const struct ppu_moments *moments, size_t runs,
                                    const struct ppu_noise *noise);
/* For independent estimates. */
struct ppu_estimate ppu_estimate_product(struct ppu_estimate a, struct ppu_estimate b);

static inline void ppu_estimate_add(struct ppu_estimate *sum, struct ppu_estimate more)
{
    *sum = (struct ppu_estimate){sum->mean + more.mean, sum->variance + more.variance,
                                 sum->freedom_term + more.freedom_term};
}

/* One measured figure for each run. Zeroed is empty. */
PPU_NAMED_ARRAY(ppu_values, double);

/* 0 for none. */
double ppu_values_mean(const struct ppu_values *values);
/* One value alone is taken to be as exact as a count of `samples` would be. */
struct ppu_estimate ppu_estimate_values(const struct ppu_values *values, double samples);
/* For runs that were made in pairs. What the two of a pair share cancels out, so the first estimate
 * counts as exact, and the second has the error of the ratio. False if they are no such pairs. */
bool ppu_estimate_pairs(const struct ppu_values *before, const struct ppu_values *after,
                        struct ppu_estimate sides[2]);

/* Intervals for after - before, and by Fieller's method for after / before. */
struct ppu_change {
    double low, high;
    double lowest_ratio, highest_ratio; /* Either may be infinite. */
    double width;                       /* In standard errors, to each side. */
};

/* `risk` is the chance that an interval misses the truth. */
struct ppu_change ppu_change_between(struct ppu_estimate before, struct ppu_estimate after,
                                     double risk);
/* The same for what ppu_estimate_pairs gave: a t interval for the logarithm of the ratio. */
struct ppu_change ppu_change_in_pairs(struct ppu_estimate before, struct ppu_estimate after,
                                      double risk);
/* The t that Student's distribution exceeds in size with this chance. */
double ppu_student_t(unsigned freedom, double risk);

#endif
