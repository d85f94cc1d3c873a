/* Finishes the parked inputs: alone, or aggregated by type and window of time. */
#include "base/ordered.h"
#include "pipeline/stages.h"
#include "profile/pack.h"
#include "profile/subtract.h"

struct schedule {
    struct ppu_run *run;
    size_t next;
};

/* The parked inputs from `first` up to `end`, which make one result. */
struct window {
    size_t first;
    size_t end;
    struct ppu_error err;
    struct ppu_results finished;
};

static bool same_series(const struct ppu_parked *a, const struct ppu_parked *b)
{
    return a->type == b->type && a->variant == b->variant;
}

static int compare_parked(const void *left, const void *right)
{
    const struct ppu_parked *a = left;
    const struct ppu_parked *b = right;
    if (!same_series(a, b)) {
        return a->type != b->type ? (int)a->type - (int)b->type : (int)a->variant - (int)b->variant;
    }
    if (a->time_nanos != b->time_nanos) {
        return a->time_nanos < b->time_nanos ? -1 : 1;
    }
    return (a->spot.offset > b->spot.offset) - (a->spot.offset < b->spot.offset);
}

/* As ppu_sums_settle does for sums. */
static void settle_variants(struct ppu_run *run)
{
    unsigned seen[PPU_TYPE_HEAP_ALLOC + 1] = {0};
    for (size_t i = 0; i < run->parked.count; i++) {
        seen[run->parked.items[i].type] |= (1u << run->parked.items[i].variant) & ~1u;
    }
    for (size_t i = 0; i < run->parked.count; i++) {
        unsigned variants = seen[run->parked.items[i].type];
        if (__builtin_popcount(variants) == 1) {
            run->parked.items[i].variant = (enum ppu_variant)__builtin_ctz(variants);
        }
    }
}

static bool share_window(const struct ppu_run *run, const struct ppu_parked *a,
                         const struct ppu_parked *b)
{
    int64_t width = run->options->merge_window;
    return same_series(a, b) &&
           (width ? a->time_nanos / width == b->time_nanos / width : run->options->merge);
}

static bool take_window(void *context, void *argument)
{
    struct schedule *schedule = context;
    struct window *window = argument;
    const struct ppu_run *run = schedule->run;
    if (schedule->next == run->parked.count) {
        return false;
    }
    window->first = schedule->next++;
    while (
        schedule->next < run->parked.count &&
        share_window(run, &run->parked.items[window->first], &run->parked.items[schedule->next])) {
        schedule->next++;
    }
    window->end = schedule->next;
    return true;
}

static ppu_status unpark(const struct ppu_run *run, size_t index, struct ppu_result *result,
                         struct ppu_error *err)
{
    const struct ppu_parked *parked = &run->parked.items[index];
    *result = (struct ppu_result){.type = parked->type,
                                  .variant = parked->variant,
                                  .guess = parked->guess,
                                  .format = parked->format,
                                  .order = ppu_run_sorts_by_time(run) ? 0 : parked->order,
                                  .digest = parked->digest};
    PPU_AUTO_BUFFER packed = {0};
    PPU_TRY(ppu_cancel_check(run->observer->cancel, err));
    PPU_TRY(ppu_spool_read(&run->parking, parked->spot, &packed, err));
    PPU_TRY(ppu_profile_unpack(ppu_buffer_bytes(&packed), SIZE_MAX, &result->profile, err));
    result->profile->declared_type = parked->type;
    result->profile->file_time_nanos = parked->file_time_nanos;
    if (parked->url) {
        ppu_profile_set_source_url(result->profile, parked->url);
    }
    return PPU_PUSH(result->sources, parked->name) ? ppu_profile_check(result->profile, err)
                                                   : ppu_out_of_memory(err);
}

/* In nanoseconds or bytes, so that totals in different units compare. */
static long double total_of(const struct ppu_profile *profile, size_t column)
{
    long double total = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        total += (long double)ppu_sample_values(profile, i)[column];
    }
    return total * (long double)ppu_unit_parse(ppu_column_unit(profile, column)).scale;
}

static ppu_status find_peak(const struct ppu_run *run, const struct window *window, size_t *peak,
                            struct ppu_error *err)
{
    long double highest = 0;
    for (size_t i = window->first; i < window->end; i++) {
        PPU_AUTO(ppu_result_free) struct ppu_result result = {0};
        PPU_TRY(unpark(run, i, &result, err));
        size_t column =
            PPU_MIN(ppu_type_guess(result.profile).column, result.profile->column_count - 1);
        long double total = total_of(result.profile, column);
        if (i == window->first || total > highest) {
            highest = total;
            *peak = i;
        }
    }
    return PPU_OK;
}

/* What is in use is a state; only a heap profile's allocations accumulate. */
static ppu_status unpark_cumulative(const struct ppu_run *run, size_t index,
                                    struct ppu_result *result, struct ppu_error *err)
{
    PPU_TRY(unpark(run, index, result, err));
    if (result->type == PPU_TYPE_HEAP && !run->forced_type &&
        ppu_type_keep_alloc_columns(result->profile)) {
        result->type = result->profile->declared_type = PPU_TYPE_HEAP_ALLOC;
    }
    return PPU_OK;
}

static bool has_dropped(const struct ppu_profile *later, const struct ppu_profile *earlier)
{
    bool any_cumulative = false;
    for (size_t i = 0; i < later->column_count; i++) {
        any_cumulative |= ppu_column_is_cumulative(later, i);
    }
    for (size_t i = 0; i < later->column_count; i++) {
        size_t partner = ppu_column_find(earlier, ppu_column_name(later, i));
        if (partner != PPU_NO_COLUMN && (!any_cumulative || ppu_column_is_cumulative(later, i)) &&
            total_of(later, i) < total_of(earlier, partner)) {
            return true;
        }
    }
    return false;
}

/* What happened between the snapshot before `index` and that one. */
static ppu_status unpark_growth(const struct ppu_run *run, size_t index, struct ppu_result *growth,
                                const struct ppu_notes *notes, struct ppu_error *err)
{
    PPU_AUTO(ppu_result_free) struct ppu_result earlier = {0};
    PPU_TRY(unpark_cumulative(run, index - 1, &earlier, err));
    PPU_TRY(unpark_cumulative(run, index, growth, err));
    struct ppu_subtraction how = {.name = growth->sources.items[0],
                                  .base_name = earlier.sources.items[0]};
    if (has_dropped(growth->profile, earlier.profile)) {
        ppu_note(
            notes,
            "took a drop in the totals as a restart, between %s and %s; the latter counts in full",
            how.base_name, how.name);
        int64_t since = earlier.profile->time_nanos;
        if (since > 0 && since < growth->profile->time_nanos) {
            growth->profile->duration_nanos = growth->profile->time_nanos - since;
        }
        return PPU_OK;
    }
    struct ppu_profile *difference = NULL;
    PPU_TRY(ppu_profile_subtract(growth->profile, earlier.profile, &how, &difference, notes, err));
    ppu_profile_free(growth->profile);
    growth->profile = difference;
    return PPU_OK;
}

static enum ppu_aggregate aggregate_for(const struct ppu_run *run, enum ppu_type type)
{
    return run->aggregate               ? run->aggregate
           : ppu_type_is_snapshot(type) ? PPU_AGGREGATE_MEAN
                                        : PPU_AGGREGATE_SUM;
}

static bool starts_series(const struct ppu_run *run, size_t index)
{
    return index == 0 || !same_series(&run->parked.items[index - 1], &run->parked.items[index]);
}

static ppu_status finish_window(struct ppu_run *run, struct window *window, struct ppu_error *err)
{
    struct ppu_named_notes named;
    const struct ppu_notes *notes = ppu_named_notes(&named, &run->repeats, NULL);
    enum ppu_aggregate aggregate = aggregate_for(run, run->parked.items[window->first].type);
    size_t first = aggregate == PPU_AGGREGATE_LAST ? window->end - 1 : window->first;
    size_t end = window->end;
    if (aggregate == PPU_AGGREGATE_PEAK) {
        PPU_TRY(find_peak(run, window, &first, err));
        end = first + 1;
    }
    first += aggregate == PPU_AGGREGATE_DELTA && starts_series(run, first);
    PPU_AUTO(ppu_sum_free) struct ppu_sum sum = {0};
    for (size_t i = first; i < end; i++) {
        PPU_AUTO(ppu_result_free) struct ppu_result part = {0};
        PPU_TRY(aggregate == PPU_AGGREGATE_DELTA ? unpark_growth(run, i, &part, notes, err)
                                                 : unpark(run, i, &part, err));
        PPU_TRY(ppu_sum_add(&sum, &part, notes, err));
    }
    if (first == end) {
        return PPU_OK;
    }
    PPU_AUTO(ppu_result_free) struct ppu_result result = {0};
    PPU_TRY(ppu_sum_take(&sum, aggregate == PPU_AGGREGATE_MEAN, &result, err));
    return ppu_refine(run, &result, &window->finished, err);
}

static void work_on(void *context, void *argument)
{
    struct window *window = argument;
    window->err.status = finish_window(((struct schedule *)context)->run, window, &window->err);
}

static ppu_status commit_window(void *context, void *argument, struct ppu_error *err)
{
    struct ppu_run *run = ((struct schedule *)context)->run;
    struct window *window = argument;
    if (window->err.status == PPU_OK) {
        return ppu_run_commit(run, &window->finished, err);
    }
    for (size_t i = window->first; i < window->end; i++) {
        *err = window->err;
        PPU_TRY(ppu_run_skip(run, run->parked.items[i].name, err));
    }
    return PPU_OK;
}

static void drop_window(void *argument)
{
    ppu_results_free(&((struct window *)argument)->finished);
}

static ppu_status explain_series(struct ppu_run *run, size_t first, struct ppu_error *err)
{
    const struct ppu_parked *parked = &run->parked.items[first];
    const struct ppu_notes *notes = &run->observer->notes;
    bool is_alone = first + 1 == run->parked.count || starts_series(run, first + 1);
    if (run->aggregate == PPU_AGGREGATE_DELTA && is_alone) {
        ppu_error_set(err, PPU_BAD_PROFILE, NULL, "-aggregate=delta needs two or more %s snapshots",
                      ppu_type_name(parked->type));
        return ppu_run_skip(run, parked->name, err);
    }
    if (run->aggregate == PPU_AGGREGATE_DELTA) {
        ppu_note(
            notes, "%s is the baseline of the differences%s", parked->name,
            parked->type == PPU_TYPE_HEAP && !run->forced_type
                ? "; of heap profiles that have alloc columns only those are kept, as HEAP_ALLOC"
                : "");
    } else if (!run->aggregate && !is_alone && ppu_type_is_snapshot(parked->type)) {
        ppu_note(notes,
                 "each window holds the mean of its %s snapshots; -aggregate chooses otherwise",
                 ppu_type_name(parked->type));
    }
    return PPU_OK;
}

ppu_status ppu_finish_parked(struct ppu_run *run, struct ppu_error *err)
{
    if (run->parked.count == 0) {
        return PPU_OK;
    }
    if (ppu_run_sorts_by_time(run)) {
        settle_variants(run);
        qsort(run->parked.items, run->parked.count, sizeof *run->parked.items, compare_parked);
        for (size_t i = 0; i < run->parked.count; i++) {
            PPU_TRY(starts_series(run, i) ? explain_series(run, i, err) : PPU_OK);
        }
    }
    struct schedule schedule = {.run = run};
    struct ppu_ordered_work work = {
        &schedule,     sizeof(struct window), take_window,          work_on,
        commit_window, drop_window,           run->observer->cancel};
    return ppu_ordered_run(&work, run->jobs, err);
}
