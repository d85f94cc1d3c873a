/* Computes estimates and their intervals. A spread that is measured on a few runs is uncertain, so
 * each estimate carries its degrees of freedom along, and every interval uses Student's t. */
#include "compare/statistics.h"

#include <math.h>

enum { MOST_FREEDOM = 120, HALVINGS = 50 };

double ppu_moments_spread(const struct ppu_moments *moments, size_t runs)
{
    double count = (double)runs;
    return runs > 1 ? fmax(0, moments->squares - moments->sum * moments->sum / count) / (count - 1)
                    : 0;
}

struct ppu_estimate ppu_estimate_of(const struct ppu_moments *moments, size_t runs,
                                    const struct ppu_noise *noise)
{
    double count = (double)runs;
    double mean = moments->sum / count;
    double sampling = fmax(moments->sampling, noise->sample_weight * noise->sample_weight) / count;
    /* A few runs often agree by luck, so their spread never counts for less than is known. */
    double of_one_run =
        fmax(ppu_moments_spread(moments, runs), sampling + noise->relative_variance * mean * mean);
    double estimated = fmax(of_one_run - sampling, runs > 1 ? of_one_run / 2 : 0) / count;
    size_t freedom = runs > 1 ? runs - 1 : noise->freedom;
    return (struct ppu_estimate){mean, of_one_run / count,
                                 freedom ? estimated * estimated / (double)freedom : 0};
}

struct ppu_estimate ppu_estimate_product(struct ppu_estimate a, struct ppu_estimate b)
{
    double a_squared = a.mean * a.mean;
    double b_squared = b.mean * b.mean;
    return (struct ppu_estimate){a.mean * b.mean, b_squared * a.variance + a_squared * b.variance,
                                 b_squared * b_squared * a.freedom_term +
                                     a_squared * a_squared * b.freedom_term};
}

double ppu_values_mean(const struct ppu_values *values)
{
    double sum = 0;
    for (size_t i = 0; i < values->count; i++) {
        sum += values->items[i];
    }
    return values->count ? sum / (double)values->count : 0;
}

struct ppu_estimate ppu_estimate_values(const struct ppu_values *values, double samples)
{
    double mean = ppu_values_mean(values), count = (double)values->count, squares = 0;
    if (values->count < 2) {
        return (struct ppu_estimate){mean, mean * mean / fmax(1, samples), 0};
    }
    for (size_t i = 0; i < values->count; i++) {
        squares += (values->items[i] - mean) * (values->items[i] - mean);
    }
    double variance = squares / (count - 1) / count;
    return (struct ppu_estimate){mean, variance, variance * variance / (count - 1)};
}

bool ppu_estimate_pairs(const struct ppu_values *before, const struct ppu_values *after,
                        struct ppu_estimate sides[2])
{
    if (before->count != after->count || before->count < 2) {
        return false;
    }
    struct ppu_moments logarithms = {0};
    for (size_t i = 0; i < before->count; i++) {
        if (before->items[i] <= 0 || after->items[i] <= 0) {
            return false;
        }
        ppu_moments_add(&logarithms, log(after->items[i] / before->items[i]), 0);
    }
    double count = (double)before->count;
    sides[0] = (struct ppu_estimate){ppu_values_mean(before), 0, 0};
    double mean = sides[0].mean * exp(logarithms.sum / count);
    double variance = mean * mean * ppu_moments_spread(&logarithms, before->count) / count;
    sides[1] = (struct ppu_estimate){mean, variance, variance * variance / (count - 1)};
    return true;
}

/* Returns the chance that |t| is under sqrt(freedom) * tan(angle), by the finite series for whole
 * degrees (Abramowitz and Stegun, 26.7.3 and 26.7.4). C libraries with this are under the GPL. */
static double chance_within(unsigned freedom, double angle)
{
    double cosine = cos(angle);
    bool is_odd = freedom % 2;
    double term = is_odd ? cosine : 1;
    double sum = 0;
    for (unsigned power = is_odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return is_odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

/* Returns the t that Student's distribution exceeds in size with this chance. */
static double student_t(unsigned freedom, double risk)
{
    double low = 0;
    double high = M_PI_2;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        *(chance_within(freedom, middle) < 1 - risk ? &low : &high) = middle;
    }
    return sqrt(freedom) * tan(high);
}

/* Returns the half width of an interval for the difference, in standard errors. */
static double width_for(struct ppu_estimate before, struct ppu_estimate after, double risk)
{
    double variance = before.variance + after.variance;
    double freedom_term = before.freedom_term + after.freedom_term;
    double freedom = freedom_term > 0 ? variance * variance / freedom_term : MOST_FREEDOM;
    return student_t((unsigned)fmax(1, fmin(freedom + 1e-9, MOST_FREEDOM)), risk);
}

struct ppu_change ppu_change_in_pairs(struct ppu_estimate before, struct ppu_estimate after,
                                      double risk)
{
    double t = width_for(before, after, risk);
    double factor = exp(t * sqrt(after.variance) / after.mean);
    return (struct ppu_change){.low = after.mean / factor - before.mean,
                               .high = after.mean * factor - before.mean,
                               .lowest_ratio = after.mean / factor / before.mean,
                               .highest_ratio = after.mean * factor / before.mean,
                               .width = t};
}

struct ppu_change ppu_change_between(struct ppu_estimate before, struct ppu_estimate after,
                                     double risk)
{
    double variance = before.variance + after.variance;
    double t = width_for(before, after, risk);
    double difference = after.mean - before.mean;
    /* Fieller's bounds are the ratios k for which (after - k * before)^2 = t^2 * (its variance). */
    double square = before.mean * before.mean - t * t * before.variance;
    double constant = after.mean * after.mean - t * t * after.variance;
    double half = before.mean * after.mean;
    double root = sqrt(fmax(0, half * half - square * constant));
    return (struct ppu_change){.low = difference - t * sqrt(variance),
                               .high = difference + t * sqrt(variance),
                               .lowest_ratio = constant <= 0     ? 0
                                               : half + root > 0 ? constant / (half + root)
                                                                 : INFINITY,
                               .highest_ratio = square > 0 ? (half + root) / square : INFINITY,
                               .width = t};
}
