/* -aggregate=delta: what happened between consecutive snapshots of cumulative counters. */
#include "prepare/preparation.h"
#include "profile/subtract.h"

/* What is in use is a state; only a heap profile's allocations accumulate. */
static ppu_status unpark_cumulative(const struct ppu_preparation *preparation,
                                    const struct ppu_parked *parked, struct ppu_finished *part,
                                    struct ppu_error *err)
{
    PPU_TRY(ppu_unpark(preparation, parked, part, err));
    if (part->series.type == PPU_TYPE_HEAP && !preparation->job->type) {
        ppu_become_allocations(part);
    }
    return PPU_OK;
}

/* The mark that `earlier` was what the growth of `later` was measured from. */
static struct ppu_input_id baseline_id(const struct ppu_parked *earlier,
                                       const struct ppu_parked *later)
{
    return (struct ppu_input_id){.digest = earlier->id.digest,
                                 .occurrence = earlier->id.occurrence,
                                 .partner = ppu_digest_start(&later->id.digest) + earlier->id.part};
}

ppu_status ppu_unpark_growth(const struct ppu_preparation *preparation,
                             const struct ppu_parked *parked, struct ppu_finished *growth,
                             const struct ppu_notes *notes, struct ppu_error *err)
{
    PPU_AUTO(ppu_finished_free) struct ppu_finished earlier = {0};
    PPU_TRY(unpark_cumulative(preparation, parked - 1, &earlier, err));
    PPU_TRY(unpark_cumulative(preparation, parked, growth, err));
    if (growth->inputs.count && !PPU_PUSH(growth->inputs, baseline_id(parked - 1, parked))) {
        return ppu_out_of_memory(err);
    }
    struct ppu_subtraction how = {.name = parked->name, .base_name = parked[-1].name};
    return ppu_profile_growth(&growth->profile, earlier.profile, &how, notes, err);
}

static bool is_within_sent_growth(const struct ppu_preparation *preparation,
                                  const struct ppu_parked *parked, const struct ppu_parked *next)
{
    struct ppu_input_id as_baseline = baseline_id(parked, next);
    return ppu_series_equal(&parked->series, &next->series) && !parked->earlier_delivery &&
           next->earlier_delivery &&
           !ppu_earlier_delivery(preparation, &parked->series, &as_baseline);
}

ppu_status ppu_skip_covered_snapshots(struct ppu_preparation *preparation, struct ppu_error *err)
{
    struct ppu_parked *all = preparation->parked.items;
    size_t count = preparation->parked.count;
    size_t first_kept = count - 1;
    for (size_t i = first_kept; i-- > 0;) {
        if (is_within_sent_growth(preparation, &all[i], &all[first_kept])) {
            PPU_TRY(ppu_skip_latecomer(preparation, all[i].name, err));
        } else {
            all[--first_kept] = all[i];
        }
    }
    preparation->parked.count = count - first_kept;
    memmove(all, all + first_kept, preparation->parked.count * sizeof *all);
    return PPU_OK;
}
