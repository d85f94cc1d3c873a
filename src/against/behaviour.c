/* When a command gets more or less of a core, its elapsed time changes if its work is fixed. If
 * it stops by the clock, its CPU time changes instead. So the one of the two that spreads
 * clearly more over the runs tells which kind it is.
 *
 * A busy machine moves CPU time too. But a clock would end both sides at the same moment, so the
 * spread of the elapsed time is taken over both. */
#include "against/behaviour.h"

#include "harness/measurement.h"

#include <math.h>

/* A run waits if it sleeps for more than this share of its CPU time. */
#define MOST_WAITING 0.1
#define CLEAR_SPREAD 0.12

/* Adds a value to the range, and gives the logarithm of its greatest over its least. */
static double widen(struct ppu_spread *range, int64_t value)
{
    range->least = range->most > 0 ? fmin(range->least, (double)value) : (double)value;
    range->most = fmax(range->most, (double)value);
    return range->least > 0 ? log(range->most / range->least) : 0;
}

ppu_status ppu_behaviour_add_pair(struct ppu_behaviour *behaviour,
                                  const struct ppu_profile *const runs[PPU_SIDE_COUNT],
                                  struct ppu_error *err)
{
    double wall_spread = 0, cpu_spread = 0;
    bool waits = false, minds_sharing = false;
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        PPU_AUTO(ppu_measurement_free) struct ppu_measurement measured = {0};
        PPU_TRY(ppu_measurement_read(runs[side], &measured, &(size_t){0}, err));
        wall_spread = widen(&behaviour->wall_nanos, runs[side]->duration_nanos);
        cpu_spread += widen(&behaviour->cpu_nanos[side], measured.cpu_nanos) / PPU_SIDE_COUNT;
        behaviour->has_results[side] = measured.results.all.count > 0;
        waits |= (double)measured.waiting_nanos > MOST_WAITING * (double)measured.cpu_nanos;
        minds_sharing |=
            behaviour->has_results[side] || measured.is_time_bound || measured.is_parallel;
    }
    /* Sharing a core would change a harness's clock, threads that run side by side, and waits. */
    behaviour->suits_one_core = !minds_sharing && !waits;
    behaviour->stops_by_clock = !waits && cpu_spread > fmax(CLEAR_SPREAD, 2 * wall_spread);
    behaviour->has_fixed_work = wall_spread > cpu_spread + CLEAR_SPREAD;
    return PPU_OK;
}
