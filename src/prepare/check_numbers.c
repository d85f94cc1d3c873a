/* Finds periods, durations and totals that cannot be true. The limits are far beyond any real
 * program, so that a correct profile never gets a warning. */
#include "prepare/check.h"
#include "profile/health.h"

#include <math.h>

#define LONGEST_PERIOD (10 * PPU_SECOND)
#define LONGEST_DURATION (5 * 365 * PPU_DAY)

enum {
    LARGEST_COUNT_AS_DURATION = 4096, /* rbspy has put its process count in the nanoseconds. */
    MOST_CORES = 2048,
    MOST_UNLABELLED_THREADS = 500,
    MOST_GOROUTINES = 1000000,
};

static bool measures_time(enum ppu_type type)
{
    return type == PPU_TYPE_CPU || type == PPU_TYPE_WALL;
}

static struct ppu_unit period_unit(const struct ppu_profile *profile)
{
    return ppu_unit_parse(ppu_profile_text(profile, profile->period_type.unit));
}

/* Returns the column's total in nanoseconds, or 0 if it is no column of time. */
static long double time_in(const struct ppu_profile *profile, size_t column)
{
    return column < profile->column_count &&
                   ppu_unit_parse(ppu_column_unit(profile, column)).dimension == PPU_UNIT_TIME
               ? ppu_column_amount(profile, column)
               : 0;
}

static bool is_lone_count(const struct ppu_profile *profile)
{
    return profile->column_count == 1 &&
           ppu_unit_parse(ppu_column_unit(profile, 0)).dimension == PPU_UNIT_COUNT;
}

static void check_period(struct ppu_profile *profile, bool needs_period, double hz,
                         const struct ppu_notes *notes)
{
    struct ppu_unit unit = period_unit(profile);
    if (unit.dimension != PPU_UNIT_TIME ||
        (profile->period >= 0 && profile->period <= LONGEST_PERIOD / unit.scale)) {
        return;
    }
    const char *unit_name = ppu_profile_text(profile, profile->period_type.unit);
    if (needs_period && hz <= 0) {
        ppu_warn_of(
            notes, PPU_FLAW_IMPOSSIBLE_PERIOD,
            "its period of %lld %s cannot be true, so the samples are only counted; give the "
            "sampling rate with -hz to get time",
            (long long)profile->period, unit_name);
    } else {
        ppu_note(notes, "dropped its period of %lld %s, which cannot be true",
                 (long long)profile->period, unit_name);
    }
    profile->period = 0;
}

static void check_duration(struct ppu_profile *profile, enum ppu_type type,
                           const struct ppu_notes *notes)
{
    int64_t duration = profile->duration_nanos;
    bool is_a_count = duration > 0 && duration <= LARGEST_COUNT_AS_DURATION &&
                      measures_time(type) &&
                      (is_lone_count(profile)
                           ? profile->samples.count > 0
                           : time_in(profile, ppu_type_guess(profile).column) >= PPU_MILLISECOND);
    if (duration < 0 || duration > LONGEST_DURATION || is_a_count) {
        ppu_warn_of(notes, PPU_FLAW_IMPOSSIBLE_DURATION,
                    "dropped its duration of %s, which %s; the samples are unchanged",
                    ppu_amount_text(duration, "ns").text,
                    is_a_count     ? "is too short to hold them and is probably a count"
                    : duration < 0 ? "is negative"
                                   : "is probably a Unix time");
        profile->duration_nanos = 0;
    }
}

void ppu_check_header(struct ppu_profile *profile, enum ppu_type type, double hz,
                      const struct ppu_notes *notes)
{
    bool needs_period = measures_time(type) && ppu_profile_has_only_counts(profile);
    check_period(profile, needs_period, hz, notes);
    check_duration(profile, type, notes);
    if (!needs_period || (profile->period && period_unit(profile).dimension == PPU_UNIT_TIME)) {
        return;
    }
    const char *clock = type == PPU_TYPE_CPU ? "cpu" : "wall";
    if (hz > 0 && is_lone_count(profile)) {
        ppu_profile_set_period(profile, clock, "nanoseconds", llround(1e9 / hz));
    } else if (is_lone_count(profile) && ppu_column_find(profile, clock) == 0) {
        ppu_note(notes,
                 "its column %s counts samples, and their clock is unknown: converters write that "
                 "for wall time too; -type=wall says so, and -hz turns the counts into time",
                 ppu_columns_text(profile).text);
    }
}

static bool has_goroutines(const struct ppu_profile *profile)
{
    for (size_t i = 1; i < profile->functions.count; i++) {
        const char *name = ppu_profile_text(profile, profile->functions.items[i].name);
        if (strcmp(name, "runtime.gopark") == 0 || strcmp(name, "runtime.goexit") == 0) {
            return true;
        }
    }
    return false;
}

void ppu_check_time_fits(const struct ppu_profile *profile, enum ppu_type type,
                         const struct ppu_notes *notes)
{
    if (!measures_time(type) || profile->duration_nanos <= 0) {
        return;
    }
    long double time = time_in(profile, ppu_type_guess(profile).column);
    /* The first sample stands for time before the recording began. */
    long double span = (long double)profile->duration_nanos +
                       (period_unit(profile).dimension == PPU_UNIT_TIME
                            ? (long double)profile->period * period_unit(profile).scale
                            : 0);
    long double at_once = time / span;
    bool fits = type == PPU_TYPE_CPU
                    ? at_once <= MOST_CORES
                    : at_once <= PPU_MAX(2 * profile->label_sets.count, MOST_UNLABELLED_THREADS) ||
                          (at_once <= MOST_GOROUTINES && has_goroutines(profile));
    if (!fits && time >= PPU_MILLISECOND) {
        ppu_warn_of(notes, PPU_FLAW_IMPOSSIBLE_TIME,
                    "it holds %s of %s time in a duration of %s, which would take %.0Lf %s; the "
                    "recorder probably wrote a wrong unit, period or duration",
                    ppu_amount_text((int64_t)fminl(time, 0x1p62L), "ns").text,
                    type == PPU_TYPE_CPU ? "CPU" : "wall",
                    ppu_amount_text(profile->duration_nanos, "ns").text, at_once,
                    type == PPU_TYPE_CPU ? "cores" : "threads");
    }
}

bool ppu_is_difference_of_heaps(const struct ppu_profile *profile)
{
    size_t allocated = ppu_column_find(profile, "alloc_space");
    size_t in_use = ppu_column_find(profile, "inuse_space");
    if (profile->duration_nanos <= 0 || allocated == PPU_NO_COLUMN || in_use == PPU_NO_COLUMN) {
        return false;
    }
    for (size_t i = 0; i < profile->samples.count; i++) {
        const int64_t *values = ppu_sample_values(profile, i);
        /* Some agents put all that is in use beside the allocations of an interval. */
        if (values[in_use] > values[allocated] || values[allocated] < 0) {
            return false;
        }
    }
    return true;
}

/* A snapshot shows the goroutine that wrote it. In a difference that one cancels out, or is there
 * twice, once below zero. */
bool ppu_is_difference_of_threads(const struct ppu_profile *profile)
{
    if (profile->duration_nanos <= 0 || !ppu_variant_guess(profile, PPU_TYPE_THREADS)) {
        return false;
    }
    bool has_writer = false;
    for (size_t i = 1; i < profile->functions.count; i++) {
        has_writer |= ppu_bytes_starts(profile->strings.items[profile->functions.items[i].name],
                                       "runtime/pprof.");
    }
    return !has_writer || ppu_profile_health(profile).negative_samples;
}
