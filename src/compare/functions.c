/* Estimates the weight of each function in one scope, from the spread between its runs. */
#include "compare/dataset.h"

#include <math.h>

struct function_moments {
    uint32_t id;
    struct ppu_moments self[PPU_SIDE_COUNT];
    struct ppu_moments cumulative[PPU_SIDE_COUNT];
};

struct tally {
    PPU_KEYED_ARRAY(struct function_moments) functions;
    struct ppu_moments totals[PPU_SIDE_COUNT];
    size_t runs[PPU_SIDE_COUNT];
    struct ppu_noise noises[PPU_SIDE_COUNT];
};

static void drop_tally(struct tally *tally)
{
    ppu_keyed_free(&tally->functions);
}

double ppu_scope_weight(const struct ppu_scope *scope, enum ppu_side side)
{
    double weight = 0;
    for (size_t i = 0; i < scope->runs[side].count; i++) {
        weight += scope->runs[side].items[i].total.sum;
    }
    return weight;
}

double ppu_scope_samples(const struct ppu_scope *scope, enum ppu_side side)
{
    double samples = 0;
    for (size_t i = 0; i < scope->runs[side].count; i++) {
        samples += scope->runs[side].items[i].samples;
    }
    return samples;
}

/* Adds the weight times `scale`. A `scale` of 0 adds its share of the run instead, with the
 * variance of a ratio whose numerator is part of its denominator. */
static void add_scaled(struct ppu_moments *moments, struct ppu_weight weight,
                       const struct ppu_run *run, double scale)
{
    if (scale > 0) {
        ppu_moments_add(moments, weight.sum * scale, weight.variance * scale * scale);
        return;
    }
    double share = weight.sum / run->total.sum;
    double others = fmax(0, run->total.variance - weight.variance);
    ppu_moments_add(moments, share,
                    ((1 - share) * (1 - share) * weight.variance + share * share * others) /
                        (run->total.sum * run->total.sum));
}

/* A `scale` of 0 takes shares. Returns false when out of memory. */
static bool tally_side(struct tally *tally, const struct ppu_scope *scope, enum ppu_side side,
                       double scale)
{
    for (size_t at = 0; at < scope->runs[side].count; at++) {
        const struct ppu_run *run = &scope->runs[side].items[at];
        if (scale <= 0 && run->total.sum <= 0) {
            continue;
        }
        tally->runs[side]++;
        add_scaled(&tally->totals[side], run->total, run, scale);
        for (size_t i = 0; i < run->functions.count; i++) {
            const struct ppu_function_weight *weight = &run->functions.items[i];
            struct function_moments *moments =
                PPU_FIND_OR_PUSH(tally->functions, weight->function,
                                 (struct function_moments){.id = weight->function});
            if (!moments) {
                return false;
            }
            add_scaled(&moments->self[side], weight->self, run, scale);
            add_scaled(&moments->cumulative[side], weight->cumulative, run, scale);
        }
    }
    tally->noises[side].sample_weight =
        tally->totals[side].sum / fmax(1, ppu_scope_samples(scope, side));
    return true;
}

/* Finds the spread that sampling does not explain, relative to the weights, over all functions. */
static void pool_noise(struct tally *tally)
{
    double excess = 0;
    double squares = 0;
    size_t freedom = 0;
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        double runs = (double)tally->runs[side];
        for (size_t i = 0; runs > 1 && i < tally->functions.count; i++) {
            const struct ppu_moments *self = &tally->functions.items[i].self[side];
            excess += ppu_moments_spread(self, tally->runs[side]) - self->sampling / runs;
            squares += self->sum * self->sum / (runs * runs);
        }
        freedom += PPU_MAX(tally->runs[side], 1u) - 1;
    }
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        struct ppu_noise *noise = &tally->noises[side];
        noise->relative_variance = excess > 0 ? excess / squares : 0;
        noise->freedom = freedom;
        noise->sample_weight =
            noise->sample_weight > 0 ? noise->sample_weight : tally->noises[!side].sample_weight;
    }
}

static int compare_ids(const void *left, const void *right)
{
    const struct ppu_compared_function *a = left, *b = right;
    return PPU_COMPARE(a->id, b->id);
}

static ppu_status list_functions(const struct ppu_comparison *comparison, struct ppu_table *table,
                                 const struct tally *tally, struct ppu_error *err)
{
    /* A side without samples tells nothing of its functions, unless it is known to cost nothing. */
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        if (!tally->runs[side] && !(table->is_measured && table->total.sides[side].mean <= 0)) {
            return PPU_OK;
        }
    }
    for (size_t i = 0; i < tally->functions.count; i++) {
        const struct function_moments *moments = &tally->functions.items[i];
        struct ppu_compared_function function = {.name = comparison->functions.items[moments->id],
                                                 .id = moments->id};
        for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
            size_t runs = tally->runs[side];
            struct ppu_estimate whole =
                table->is_measured ? table->total.sides[side] : (struct ppu_estimate){1, 0, 0};
            if (runs) {
                function.self.sides[side] = ppu_estimate_product(
                    ppu_estimate_of(&moments->self[side], runs, &tally->noises[side]), whole);
                function.cumulative.sides[side] = ppu_estimate_product(
                    ppu_estimate_of(&moments->cumulative[side], runs, &tally->noises[side]), whole);
            }
        }
        if (!PPU_PUSH(table->functions, function)) {
            return ppu_out_of_memory(err);
        }
    }
    PPU_SORT(table->functions, compare_ids);
    return PPU_OK;
}

ppu_status ppu_table_estimate_functions(const struct ppu_comparison *comparison,
                                        struct ppu_table *table, struct ppu_error *err)
{
    PPU_AUTO(drop_tally) struct tally tally = {0};
    bool takes_shares = ppu_table_takes_shares(table);
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        double ops = table->basis == PPU_BASIS_PER_OP ? comparison->options->ops[side] : 1;
        if (!tally_side(&tally, table->scope, side, takes_shares ? 0 : 1 / ops)) {
            return ppu_out_of_memory(err);
        }
    }
    pool_noise(&tally);
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT && !table->is_measured; side++) {
        size_t runs = table->runs[side];
        double mean = ppu_scope_weight(table->scope, side) / (double)runs;
        table->total.sides[side] =
            takes_shares ? (struct ppu_estimate){mean, 0, 0}
                         : ppu_estimate_of(&tally.totals[side], runs, &tally.noises[side]);
    }
    return list_functions(comparison, table, &tally, err);
}
