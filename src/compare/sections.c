/* Chooses what makes the sides' work equal, and estimates each function on that basis. */
#include "compare/track.h"

#include <math.h>

struct function_moments {
    struct ppu_moments self[PPU_SIDE_COUNT];
    struct ppu_moments cumulative[PPU_SIDE_COUNT];
};

struct tally {
    struct function_moments *functions; /* By id. */
    struct ppu_moments totals[PPU_SIDE_COUNT];
    size_t runs[PPU_SIDE_COUNT];
    struct ppu_noise noises[PPU_SIDE_COUNT];
};

static void drop_tally(struct tally *tally)
{
    free(tally->functions);
}

double ppu_lane_weight(const struct ppu_lane *lane, enum ppu_side side)
{
    double weight = 0;
    for (size_t i = 0; i < lane->runs[side].count; i++) {
        weight += lane->runs[side].items[i].total.sum;
    }
    return weight;
}

static double lane_samples(const struct ppu_lane *lane, enum ppu_side side)
{
    double samples = 0;
    for (size_t i = 0; i < lane->runs[side].count; i++) {
        samples += lane->runs[side].items[i].samples;
    }
    return samples;
}

/* Under a harness, or recorded for the same whole seconds and just as busy in them. */
static bool looks_time_bound(const struct ppu_track *track)
{
    const struct ppu_lane *lane = track->lanes.items;
    double seconds = round((double)lane->runs[0].items[0].duration_nanos / (double)PPU_SECOND);
    bool is_timed = seconds >= 1;
    double means[PPU_SIDE_COUNT];
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        for (size_t i = 0; i < lane->runs[side].count; i++) {
            double own = (double)lane->runs[side].items[i].duration_nanos / (double)PPU_SECOND;
            is_timed &= fabs(own - seconds) <= fmin(0.25, 0.03 * seconds);
        }
        means[side] = ppu_lane_weight(lane, side) / (double)lane->runs[side].count;
    }
    is_timed &= fabs(means[PPU_AFTER] - means[PPU_BEFORE]) < 0.05 * means[PPU_BEFORE];
    return !ppu_type_is_level(track->type) && (track->has_harness || is_timed);
}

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

/* A `scale` of 0 takes shares. */
static void tally_side(struct tally *tally, const struct ppu_lane *lane, enum ppu_side side,
                       double scale)
{
    for (const struct ppu_run *run = lane->runs[side].items;
         run < lane->runs[side].items + lane->runs[side].count; run++) {
        if (scale <= 0 && run->total.sum <= 0) {
            continue;
        }
        tally->runs[side]++;
        add_scaled(&tally->totals[side], run->total, run, scale);
        for (size_t i = 0; i < run->functions.count; i++) {
            const struct ppu_function_weight *weight = &run->functions.items[i];
            struct function_moments *moments = &tally->functions[weight->function];
            add_scaled(&moments->self[side], weight->self, run, scale);
            add_scaled(&moments->cumulative[side], weight->cumulative, run, scale);
        }
    }
    tally->noises[side].sample_weight = tally->totals[side].sum / fmax(1, lane_samples(lane, side));
}

/* What sampling does not explain of the spread, relative to the weights, over all functions. */
static void pool_noise(struct tally *tally, size_t function_count)
{
    double excess = 0;
    double squares = 0;
    size_t freedom = 0;
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        double runs = (double)tally->runs[side];
        for (size_t i = 0; runs > 1 && i < function_count; i++) {
            const struct ppu_moments *self = &tally->functions[i].self[side];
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

static ppu_status estimate_functions(const struct ppu_comparison *comparison,
                                     struct ppu_section *section, const struct tally *tally,
                                     struct ppu_error *err)
{
    /* A side without samples tells nothing of its functions, unless it is known to cost nothing. */
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        if (!tally->runs[side] && !(section->benchmark && section->total.sides[side].mean <= 0)) {
            return PPU_OK;
        }
    }
    for (uint32_t id = 0; id < comparison->functions.count; id++) {
        const struct function_moments *moments = &tally->functions[id];
        struct ppu_compared_function function = {.name = comparison->functions.items[id], .id = id};
        if (moments->cumulative[PPU_BEFORE].sum <= 0 && moments->cumulative[PPU_AFTER].sum <= 0) {
            continue;
        }
        for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
            if (!tally->runs[side]) {
                continue;
            }
            struct ppu_estimate whole =
                section->benchmark ? section->total.sides[side] : (struct ppu_estimate){1, 0, 0};
            function.self.sides[side] = ppu_estimate_product(
                ppu_estimate_of(&moments->self[side], tally->runs[side], &tally->noises[side]),
                whole);
            function.cumulative.sides[side] =
                ppu_estimate_product(ppu_estimate_of(&moments->cumulative[side], tally->runs[side],
                                                     &tally->noises[side]),
                                     whole);
        }
        PPU_TRY(PPU_PUSH(section->functions, function) ? PPU_OK : ppu_out_of_memory(err));
    }
    return PPU_OK;
}

/* A benchmark's section has its total already. */
static ppu_status estimate_lane(const struct ppu_comparison *comparison,
                                struct ppu_section *section, const struct ppu_lane *lane,
                                struct ppu_error *err)
{
    PPU_AUTO(drop_tally)
    struct tally tally = {.functions =
                              ppu_calloc(comparison->functions.count, sizeof *tally.functions)};
    PPU_TRY(tally.functions ? PPU_OK : ppu_out_of_memory(err));
    bool takes_shares = ppu_section_takes_shares(section);
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        double ops = section->basis == PPU_BASIS_PER_OP ? comparison->options->ops[side] : 1;
        tally_side(&tally, lane, side, takes_shares ? 0 : 1 / ops);
    }
    pool_noise(&tally, comparison->functions.count);
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT && !section->benchmark; side++) {
        size_t runs = section->runs[side];
        section->total.sides[side] =
            takes_shares ? (struct ppu_estimate){ppu_lane_weight(lane, side) / (double)runs, 0, 0}
                         : ppu_estimate_of(&tally.totals[side], runs, &tally.noises[side]);
    }
    return estimate_functions(comparison, section, &tally, err);
}

/* NULL when out of memory. */
static struct ppu_section *add_section(struct ppu_comparison *comparison,
                                       const struct ppu_track *track, const struct ppu_lane *lane)
{
    static const char *const units[] = {"nanoseconds", "bytes", "count"};
    struct ppu_section section = {
        .track = track,
        .benchmark = lane->benchmark,
        .basis = PPU_BASIS_PER_OP,
        .unit = lane->benchmark ? units[track->metric] : track->unit,
        .runs = {track->run_counts[PPU_BEFORE], track->run_counts[PPU_AFTER]},
        .samples = {lane_samples(lane, PPU_BEFORE), lane_samples(lane, PPU_AFTER)},
        .knows_spread = track->run_counts[PPU_BEFORE] + track->run_counts[PPU_AFTER] > 2};
    return PPU_PUSH(comparison->sections, section)
               ? &comparison->sections.items[comparison->sections.count - 1]
               : NULL;
}

/* One result alone is taken to be as exact as the samples of its profile would be. */
static void add_result(struct ppu_section *section, const struct ppu_benchmark *const pair[2])
{
    enum ppu_metric metric = section->track->metric;
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        size_t count = section->runs[side] = pair[side]->counts[metric];
        double mean = pair[side]->metrics[metric].sum / (double)count;
        double variance =
            count > 1 ? ppu_moments_spread(&pair[side]->metrics[metric], count) / (double)count
                      : mean * mean / fmax(1, section->samples[side]);
        struct ppu_estimate *total = &section->total.sides[side];
        total->mean += mean;
        total->variance += variance;
        total->doubt += count > 1 ? variance * variance / (double)(count - 1) : 0;
    }
    section->knows_spread = section->runs[PPU_BEFORE] > 1 && section->runs[PPU_AFTER] > 1;
}

/* Sub-benchmarks run for equal times, so each weighs in the profile by its cost per nanosecond. */
struct parts {
    double rates[PPU_SIDE_COUNT];
    double least_ratio, greatest_ratio; /* Of ns/op, after to before. */
};

static void add_part(struct parts *parts, enum ppu_metric metric,
                     const struct ppu_benchmark *const pair[2])
{
    double times[PPU_SIDE_COUNT];
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        const struct ppu_benchmark *own = pair[side];
        double time = own->metrics[PPU_NS_PER_OP].sum;
        times[side] = time > 0 ? time / (double)own->counts[PPU_NS_PER_OP] : 1;
        parts->rates[side] += own->metrics[metric].sum / (double)own->counts[metric] / times[side];
    }
    parts->least_ratio = fmin(parts->least_ratio, times[PPU_AFTER] / times[PPU_BEFORE]);
    parts->greatest_ratio = fmax(parts->greatest_ratio, times[PPU_AFTER] / times[PPU_BEFORE]);
}

static void bound_scaling(struct ppu_section *sum, const struct parts *parts)
{
    double before = parts->rates[PPU_BEFORE] * sum->total.sides[PPU_AFTER].mean;
    double after = parts->rates[PPU_AFTER] * sum->total.sides[PPU_BEFORE].mean;
    if (before > 0 && after > 0) {
        sum->part_ratios[0] = fmin(1, parts->least_ratio * after / before);
        sum->part_ratios[1] = fmax(1, parts->greatest_ratio * after / before);
    }
}

static ppu_status add_benchmark(struct ppu_comparison *comparison, const struct ppu_track *track,
                                const struct ppu_lane *lane, struct ppu_error *err)
{
    const struct ppu_benchmarks *after = &comparison->benchmarks[PPU_AFTER];
    size_t whole = comparison->sections.count;
    struct parts parts = {.least_ratio = INFINITY};
    PPU_TRY(add_section(comparison, track, lane) ? PPU_OK : ppu_out_of_memory(err));
    for (const struct ppu_benchmark *own = after->all.items;
         own < after->all.items + after->all.count; own++) {
        const struct ppu_benchmark *other =
            ppu_bytes_is(own->function, lane->benchmark)
                ? ppu_benchmark_partner(own, after, &comparison->benchmarks[PPU_BEFORE])
                : NULL;
        if (other && other->counts[track->metric] && own->counts[track->metric]) {
            struct ppu_section *part = add_section(comparison, track, lane);
            PPU_TRY(part ? PPU_OK : ppu_out_of_memory(err));
            part->is_part = true;
            part->benchmark = own->name;
            const struct ppu_benchmark *pair[] = {other, own};
            add_result(part, pair);
            add_result(&comparison->sections.items[whole], pair);
            add_part(&parts, track->metric, pair);
        }
    }
    if (comparison->sections.count == whole + 2) {
        comparison->sections.count--;
    } else {
        bound_scaling(&comparison->sections.items[whole], &parts);
        ppu_note(
            comparison->notes,
            "%s stands for the sum of its %zu sub-benchmarks; its stacks do not tell them apart, "
            "so its functions' times are rough",
            lane->benchmark, comparison->sections.count - whole - 1);
    }
    return estimate_lane(comparison, &comparison->sections.items[whole], lane, err);
}

static ppu_status add_benchmarks(struct ppu_comparison *comparison, const struct ppu_track *track,
                                 struct ppu_error *err)
{
    /* The stacks of b.Run(name, helper()) do not name their benchmark, but its results count. */
    bool is_unnamed = track->has_harness && !track->has_benchmark_frame;
    if (track->weight_in_lanes <= 0 && track->metric == PPU_NS_PER_OP && !is_unnamed) {
        return ppu_fail(err, PPU_FAILED, "give the output of the runs that wrote these profiles",
                        "no %s stack is in a benchmark of -bench, such as %s",
                        ppu_track_title(track).text, track->lanes.items[0].benchmark);
    }
    if (track->weight_outside > 0.01 * track->weight_in_lanes) {
        ppu_note(
            comparison->notes,
            "left out the %.0f%% of %s that is in no benchmark's stacks, such as the background "
            "work of the runtime",
            100 * track->weight_outside / (track->weight_outside + track->weight_in_lanes),
            ppu_track_title(track).text);
    }
    for (size_t i = 0; i < track->lanes.count; i++) {
        PPU_TRY(add_benchmark(comparison, track, &track->lanes.items[i], err));
    }
    return PPU_OK;
}

static ppu_status add_whole_track(struct ppu_comparison *comparison, const struct ppu_track *track,
                                  struct ppu_error *err)
{
    struct ppu_section *section = add_section(comparison, track, track->lanes.items);
    PPU_TRY(section ? PPU_OK : ppu_out_of_memory(err));
    bool has_ops = comparison->options->ops[PPU_AFTER] > 0 && !ppu_type_is_level(track->type);
    section->basis = has_ops                   ? PPU_BASIS_PER_OP
                     : looks_time_bound(track) ? PPU_BASIS_SHARES
                                               : PPU_BASIS_TOTALS;
    if (section->basis == PPU_BASIS_SHARES) {
        ppu_warn_of(comparison->notes, PPU_FLAW_TIME_BOUND,
                    "the %s profiles look time-bound, so their totals mean nothing, and shares are "
                    "compared; for the cost of an operation give %s, or -ops and -base_ops",
                    ppu_track_title(track).text,
                    comparison->benchmarks[PPU_AFTER].all.count ? "output of -benchmem"
                                                                : "-bench and -base_bench");
    }
    if (track->guesses_counts) {
        ppu_note(
            comparison->notes,
            "the %s profiles do not count their samples, so the sampling error is a cautious guess",
            ppu_track_title(track).text);
    }
    return estimate_lane(comparison, section, track->lanes.items, err);
}

ppu_status ppu_comparison_estimate(struct ppu_comparison *comparison, struct ppu_error *err)
{
    unsigned types[PPU_SIDE_COUNT] = {0};
    for (size_t i = 0; i < comparison->tracks.count; i++) {
        const struct ppu_track *track = comparison->tracks.items[i];
        enum ppu_side side = track->run_counts[PPU_BEFORE] ? PPU_BEFORE : PPU_AFTER;
        types[side] |= 1u << track->type;
        if (!track->run_counts[!side]) {
            ppu_warn_of(comparison->notes, PPU_FLAW_ONE_SIDED,
                        "%s is not compared, since %s has no such profile",
                        ppu_track_title(track).text,
                        side == PPU_BEFORE ? "the new side" : "the base");
        } else {
            PPU_TRY(track->metric == PPU_NO_METRIC ? add_whole_track(comparison, track, err)
                                                   : add_benchmarks(comparison, track, err));
        }
    }
    return comparison->sections.count
               ? PPU_OK
               : ppu_fail(err, PPU_FAILED, NULL,
                          "there is nothing to compare: the base has %s, and the new side %s",
                          ppu_types_text(types[PPU_BEFORE]).text,
                          ppu_types_text(types[PPU_AFTER]).text);
}
