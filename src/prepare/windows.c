/* Finishes the parked inputs: alone, or aggregated by series and window of time. */
#include "base/ordered.h"
#include "prepare/preparation.h"

struct schedule {
    struct ppu_preparation *preparation;
    size_t next;
};

/* Parked inputs that make one profile, apart from what earlier runs have delivered. */
struct window {
    const struct ppu_parked *first;
    size_t count;
    enum ppu_aggregate aggregate;
    bool is_closed; /* Part of it was delivered, and the rest cannot follow. */
    struct ppu_error err;
    struct ppu_finished_list finished;
};

static int compare_parked(const void *left, const void *right)
{
    const struct ppu_parked *a = left;
    const struct ppu_parked *b = right;
    int order = ppu_series_compare(&a->series, &b->series);
    order = order ? order : PPU_COMPARE(a->time_nanos, b->time_nanos);
    return order ? order : PPU_COMPARE(a->extent.offset, b->extent.offset);
}

static bool starts_series(const struct ppu_preparation *preparation,
                          const struct ppu_parked *parked)
{
    return parked == preparation->parked.items ||
           !ppu_series_equal(&parked[-1].series, &parked->series);
}

static bool share_window(const struct ppu_merge_options *merging, const struct ppu_parked *a,
                         const struct ppu_parked *b)
{
    int64_t width = merging->window;
    return ppu_series_equal(&a->series, &b->series) &&
           (width ? a->time_nanos / width == b->time_nanos / width : merging->merges);
}

static bool take_window(void *context, void *argument)
{
    struct schedule *schedule = context;
    struct window *window = argument;
    const struct ppu_preparation *preparation = schedule->preparation;
    const struct ppu_merge_options *merging = &preparation->options->merging;
    size_t left = preparation->parked.count - schedule->next;
    if (!left) {
        return false;
    }
    const struct ppu_parked *first = window->first = preparation->parked.items + schedule->next;
    window->aggregate = merging->aggregate                      ? merging->aggregate
                        : ppu_type_is_level(first->series.type) ? PPU_AGGREGATE_MEAN
                                                                : PPU_AGGREGATE_SUM;
    bool has_delivery =
        (merging->window || merging->merges) &&
        ppu_map_get(&preparation->skipped_windows,
                    ppu_window_key(preparation, &first->series, first->time_nanos), &(uint32_t){0});
    do {
        has_delivery |= first[window->count++].earlier_delivery != 0;
    } while (window->count < left && share_window(merging, first, &first[window->count]));
    window->is_closed = has_delivery && !ppu_can_top_up(preparation, window->aggregate);
    schedule->next += window->count;
    return true;
}

static ppu_status find_peak(const struct ppu_preparation *preparation,
                            const struct ppu_parked *const *members, size_t count, size_t *peak,
                            struct ppu_error *err)
{
    long double highest = 0;
    for (size_t i = 0; i < count; i++) {
        PPU_AUTO(ppu_finished_free) struct ppu_finished part = {0};
        PPU_TRY(ppu_unpark(preparation, members[i], &part, err));
        size_t column =
            PPU_MIN(ppu_type_guess(part.profile).column, part.profile->column_count - 1);
        long double total = ppu_column_amount(part.profile, column);
        if (i == 0 || total > highest) {
            highest = total;
            *peak = i;
        }
    }
    return PPU_OK;
}

static ppu_status aggregate(struct ppu_preparation *preparation, struct window *window,
                            const struct ppu_parked *const *members, size_t count,
                            struct ppu_error *err)
{
    struct ppu_named_notes named;
    const struct ppu_notes *notes = ppu_named_notes(&named, &preparation->repeats, NULL);
    enum ppu_aggregate way = window->aggregate;
    bool picks_one = way == PPU_AGGREGATE_LAST || way == PPU_AGGREGATE_PEAK;
    size_t picked = count - 1;
    PPU_TRY(way == PPU_AGGREGATE_PEAK ? find_peak(preparation, members, count, &picked, err)
                                      : PPU_OK);
    PPU_AUTO(ppu_sum_free) struct ppu_sum sum = {0};
    for (size_t i = 0; i < count; i++) {
        if (picks_one ? i != picked
                      : way == PPU_AGGREGATE_DELTA && starts_series(preparation, members[i])) {
            continue;
        }
        PPU_AUTO(ppu_finished_free) struct ppu_finished part = {0};
        PPU_TRY(way == PPU_AGGREGATE_DELTA
                    ? ppu_unpark_growth(preparation, members[i], &part, notes, err)
                    : ppu_unpark(preparation, members[i], &part, err));
        PPU_TRY(ppu_sum_add(&sum, &part, notes, err));
    }
    if (!sum.merge.result) {
        return PPU_OK;
    }
    PPU_AUTO(ppu_finished_free) struct ppu_finished merged = {0};
    PPU_TRY(ppu_sum_take(&sum, way == PPU_AGGREGATE_MEAN, &merged, err));
    /* Those that lost are dealt with too, and must not win on a rerun. */
    for (size_t i = 0; picks_one && i < count; i++) {
        PPU_TRY(i == picked ? PPU_OK : ppu_parked_add_ids(members[i], &merged, err));
    }
    return ppu_refine(preparation, &merged, &window->finished, err);
}

static int compare_deliveries(const void *left, const void *right)
{
    const struct ppu_parked *a = *(const struct ppu_parked *const *)left;
    const struct ppu_parked *b = *(const struct ppu_parked *const *)right;
    int order = PPU_COMPARE(a->earlier_delivery, b->earlier_delivery);
    return order ? order : PPU_COMPARE(a, b);
}

static ppu_status finish_window(struct ppu_preparation *preparation, struct window *window,
                                struct ppu_error *err)
{
    PPU_AUTO_FREE const struct ppu_parked **members = ppu_calloc(window->count, sizeof *members);
    if (!members) {
        return ppu_out_of_memory(err);
    }
    for (size_t i = 0; i < window->count; i++) {
        members[i] = &window->first[i];
    }
    qsort(members, window->count, sizeof *members, compare_deliveries);
    for (size_t start = 0, end = 0; start < window->count; start = end) {
        uint64_t delivery = members[start]->earlier_delivery;
        while (end < window->count && members[end]->earlier_delivery == delivery) {
            end++;
        }
        if (delivery || !window->is_closed) {
            PPU_TRY(aggregate(preparation, window, members + start, end - start, err));
        }
    }
    return PPU_OK;
}

static void work_on(void *context, void *argument)
{
    struct window *window = argument;
    window->err.status =
        finish_window(((struct schedule *)context)->preparation, window, &window->err);
}

static ppu_status commit_window(void *context, void *argument, struct ppu_error *err)
{
    struct ppu_preparation *preparation = ((struct schedule *)context)->preparation;
    struct window *window = argument;
    for (size_t i = 0; i < window->count; i++) {
        const struct ppu_parked *parked = &window->first[i];
        if (window->err.status != PPU_OK) {
            *err = window->err;
            PPU_TRY(ppu_skip_failed(preparation, parked->name, err));
        } else if (window->is_closed && !parked->earlier_delivery) {
            PPU_TRY(ppu_skip_latecomer(preparation, parked->name, err));
        }
    }
    return window->err.status == PPU_OK ? ppu_commit(preparation, &window->finished, err) : PPU_OK;
}

static void drop_window(void *argument)
{
    ppu_finished_list_free(&((struct window *)argument)->finished);
}

static ppu_status explain_series(struct ppu_preparation *preparation,
                                 const struct ppu_parked *first, struct ppu_error *err)
{
    struct ppu_named_notes named;
    const struct ppu_notes *notes = ppu_named_notes(&named, &preparation->repeats, NULL);
    enum ppu_aggregate way = preparation->options->merging.aggregate;
    enum ppu_type type = first->series.type;
    bool is_alone = first + 1 == preparation->parked.items + preparation->parked.count ||
                    starts_series(preparation, first + 1);
    if (way == PPU_AGGREGATE_DELTA && is_alone) {
        ppu_error_set(err, PPU_BAD_PROFILE, NULL, "-aggregate=delta needs two or more %s snapshots",
                      ppu_type_name(type));
        return ppu_skip_failed(preparation, first->name, err);
    }
    if (way == PPU_AGGREGATE_DELTA) {
        ppu_note(
            notes, "%s is the baseline of the differences%s", first->name,
            type == PPU_TYPE_HEAP && !preparation->job->type
                ? "; of heap profiles that have alloc columns only those are kept, as HEAP_ALLOC"
                : "");
    } else if (!way && !is_alone && ppu_type_is_level(type)) {
        ppu_note(notes,
                 "each window holds the mean of its %s snapshots; -aggregate chooses otherwise",
                 ppu_type_name(type));
    }
    return PPU_OK;
}

static struct ppu_series *series_of_parked(void *parked, size_t index)
{
    return &((struct ppu_parked *)parked)[index].series;
}

static ppu_status sort_into_series(struct ppu_preparation *preparation, struct ppu_error *err)
{
    struct ppu_parked *all = preparation->parked.items;
    PPU_TRY(ppu_variants_settle(series_of_parked, all, preparation->parked.count, err));
    qsort(all, preparation->parked.count, sizeof *all, compare_parked);
    if (preparation->options->merging.aggregate == PPU_AGGREGATE_DELTA) {
        PPU_TRY(ppu_skip_covered_snapshots(preparation, err));
    }
    for (size_t i = 0; i < preparation->parked.count; i++) {
        PPU_TRY(starts_series(preparation, &all[i]) ? explain_series(preparation, &all[i], err)
                                                    : PPU_OK);
    }
    return PPU_OK;
}

ppu_status ppu_finish_parked(struct ppu_preparation *preparation, struct ppu_error *err)
{
    if (preparation->parked.count == 0) {
        return PPU_OK;
    }
    if (ppu_merging_sorts_by_time(&preparation->options->merging)) {
        PPU_TRY(sort_into_series(preparation, err));
    }
    struct schedule schedule = {.preparation = preparation};
    struct ppu_ordered_work work = {.context = &schedule,
                                    .item_size = sizeof(struct window),
                                    .next = take_window,
                                    .work = work_on,
                                    .commit = commit_window,
                                    .drop = drop_window,
                                    .cancel = preparation->observer->cancel};
    return ppu_ordered_run(&work, preparation->jobs, err);
}
