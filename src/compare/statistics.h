/* Compares two noisy means: by Welch's test, or in pairs (docs/compare.md has the method). */
#ifndef PPU_COMPARE_STATISTICS_H
#define PPU_COMPARE_STATISTICS_H

#include "base/alloc.h"

/* Moments are sums over the runs of one side. */
struct ppu_moments {
    double sum;
    double squares;
    double sampling; /* This adds the variances that the sample counts alone would give. */
};

static inline void ppu_moments_add(struct ppu_moments *moments, double value, double variance)
{
    moments->sum += value;
    moments->squares += value * value;
    moments->sampling += variance;
}

/* Returns the variance between the runs, which is 0 for one run. */
double ppu_moments_spread(const struct ppu_moments *moments, size_t runs);

struct ppu_estimate {
    double mean;
    double variance;     /* This is the variance of the mean. */
    double freedom_term; /* Satterthwaite's formula takes this: variance^2 / degrees of freedom. */
};

/* Holds what is known of the noise beyond one quantity's own runs. */
struct ppu_noise {
    double relative_variance; /* This is between runs, pooled over all functions and both sides. */
    size_t freedom;           /* That variance has so many degrees of freedom. */
    double sample_weight; /* One sample weighs this. Seeing none is as uncertain as seeing one. */
};

struct ppu_estimate ppu_estimate_of(const struct ppu_moments *moments, size_t runs,
                                    const struct ppu_noise *noise);
/* Multiplies two estimates, which must be independent. */
struct ppu_estimate ppu_estimate_product(struct ppu_estimate a, struct ppu_estimate b);

static inline void ppu_estimate_add(struct ppu_estimate *sum, struct ppu_estimate more)
{
    *sum = (struct ppu_estimate){sum->mean + more.mean, sum->variance + more.variance,
                                 sum->freedom_term + more.freedom_term};
}

/* Holds one measured figure for each run. */
PPU_NAMED_ARRAY(ppu_values, double);

/* Returns 0 if there are no values. */
double ppu_values_mean(const struct ppu_values *values);
/* One value alone is taken to be as exact as a count of `samples` would be. */
struct ppu_estimate ppu_estimate_values(const struct ppu_values *values, double samples);
/* Estimates runs that were made in pairs, or returns false. What the two of a pair share cancels
 * out, so the first estimate counts as exact, and the second has the error of the ratio. */
bool ppu_estimate_pairs(const struct ppu_values *before, const struct ppu_values *after,
                        struct ppu_estimate sides[2]);

/* A change has an interval for after - before, and one by Fieller's method for after / before. */
struct ppu_change {
    double low, high;
    double lowest_ratio, highest_ratio; /* Either may be infinite. */
    double width; /* The intervals reach so many standard errors to each side. */
};

/* `risk` is the chance that an interval misses the truth. */
struct ppu_change ppu_change_between(struct ppu_estimate before, struct ppu_estimate after,
                                     double risk);
/* Takes what ppu_estimate_pairs gave, and makes a t interval for the logarithm of the ratio. */
struct ppu_change ppu_change_in_pairs(struct ppu_estimate before, struct ppu_estimate after,
                                      double risk);

#endif
