/* Decides which inputs make one finished profile. Series by series, it finds the duplicates and the
 * processes, and gives each input a contribution for its levels and one for its flows.
 * Contributions with equal keys are a group. */
#include "prepare/preparation.h"

static uint64_t type_key(const struct ppu_series *series)
{
    return ppu_hash_pair((uintptr_t)series->deployment, series->type);
}

/* A contention profile may not show whether it is of mutexes or of blocking. Where its deployment
 * has only one of the two, it is that one. An empty one could be the other's, and as a snapshot it
 * would pass for a restart, so it is left out. */
static ppu_status settle_variants(struct ppu_inputs inputs, struct ppu_error *err)
{
    PPU_AUTO(ppu_map_free) struct ppu_map known = {0};
    for (const struct ppu_input *input = inputs.items; input < inputs.items + inputs.count;
         input++) {
        uint32_t variants = ppu_map_value(&known, type_key(&input->series));
        if (input->series.variant && !input->is_empty &&
            !ppu_map_put(&known, type_key(&input->series),
                         variants | 1u << input->series.variant)) {
            return ppu_out_of_memory(err);
        }
    }
    for (struct ppu_input *input = inputs.items; input < inputs.items + inputs.count; input++) {
        uint32_t variants = ppu_map_value(&known, type_key(&input->series));
        if (input->series.variant || !variants) {
            continue;
        }
        if (input->is_counter && input->is_empty) {
            input->is_counter = false;
            input->columns = 0;
        } else if (__builtin_popcount(variants) == 1) {
            input->series.variant = (enum ppu_variant)__builtin_ctz(variants);
        }
    }
    return PPU_OK;
}

static int compare_by_series(const void *left, const void *right)
{
    const struct ppu_input *a = *(struct ppu_input *const *)left;
    const struct ppu_input *b = *(struct ppu_input *const *)right;
    int order = ppu_series_compare(&a->series, &b->series);
    return order ? order : PPU_COMPARE(a, b);
}

static struct ppu_input_range move_counters_to_front(struct ppu_input_range series)
{
    struct ppu_input_range counters = {series.items, 0};
    for (size_t i = 0; i < series.count; i++) {
        if (series.items[i]->is_counter) {
            PPU_SWAP(series.items[i], series.items[counters.count]);
            counters.count++;
        }
    }
    return counters;
}

/* A heap series gives HEAP_ALLOC too if one of its profiles is about allocations, or if its
 * counters give a growth. But profiles of allocations alone, beside it, would then count twice. */
static bool gives_allocations(struct ppu_input_range series, struct ppu_input_range counters,
                              bool has_allocation_profiles)
{
    bool gives = false;
    const struct ppu_input *before = NULL;
    for (size_t i = 0; i < series.count; i++) {
        const struct ppu_input *input = series.items[i];
        gives |= input->gives_allocations;
        if (i < counters.count && input->is_counter && input->process && !has_allocation_profiles) {
            gives |= input->may_give_allocations && before && before->process == input->process;
            before = input;
        }
    }
    return gives;
}

/* Fails for counters whose process is not known, since any growth made from them could be false. */
static ppu_status refuse_unsettled(struct ppu_preparation *preparation,
                                   struct ppu_input_range counters, struct ppu_error *err)
{
    const struct ppu_input *first = NULL;
    size_t count = 0;
    bool has_unsettled = false;
    for (size_t i = 0; i < counters.count; i++) {
        struct ppu_input *input = counters.items[i];
        bool is_unsettled = input->is_counter && !input->process;
        input->is_needed_again |= is_unsettled;
        has_unsettled |= is_unsettled;
        /* With -type=heap or -aggregate the user wants the heap, and not its allocations. */
        bool is_about_heap =
            input->series.type == PPU_TYPE_HEAP &&
            (!input->may_give_allocations ||
             (preparation->options->merging.aggregate && !input->gives_allocations));
        if (is_unsettled && !is_about_heap) {
            first = first ? first : input;
            count++;
        }
    }
    if (!first && has_unsettled) {
        ppu_note(&preparation->observer->notes,
                 "left out the allocations of heap snapshots whose processes cannot be told apart; "
                 "-layout with {instance} names them");
    }
    if (!first) {
        return PPU_OK;
    }
    ppu_error_set(err, PPU_BAD_PROFILE,
                  "name the process in the path with -layout, as in '{instance}/*'; or "
                  "-aggregate=delta takes them as one series, and -aggregate=sum as finished runs",
                  "the growth of the %s in this snapshot and %zu more is not known, since nothing "
                  "tells which of them are of one process",
                  first->series.type == PPU_TYPE_CONTENTION ? "contention" : "allocations",
                  count - 1);
    return ppu_skip_failed(preparation, first->name, err);
}

/* If a duplicate of the snapshot has arrived in its place, the contribution is that of the
 * duplicate, so that the snapshot is not sent twice. */
static struct ppu_contribution level_contribution(const struct ppu_preparation *preparation,
                                                  struct ppu_input *input, enum ppu_type type)
{
    struct ppu_contribution contribution =
        ppu_contribution_of(preparation, input, PPU_LEVELS, type);
    for (struct ppu_input *duplicate = input->next_duplicate;
         duplicate && !contribution.key.earlier_upload; duplicate = duplicate->next_duplicate) {
        struct ppu_contribution of_duplicate =
            ppu_contribution_of(preparation, duplicate, PPU_LEVELS, type);
        contribution = of_duplicate.key.is_complete ? of_duplicate : contribution;
    }
    return contribution;
}

static ppu_status add_series(struct ppu_preparation *preparation, struct ppu_input_range series,
                             bool has_allocation_profiles, struct ppu_contributions *contributions,
                             struct ppu_error *err)
{
    const struct ppu_merge_options *merging = &preparation->options->merging;
    enum ppu_type type = series.items[0]->series.type;
    if (merging->aggregate != PPU_AGGREGATE_SUM && !merging->isolates_files) {
        ppu_find_duplicates(series);
    }
    struct ppu_input_range counters = move_counters_to_front(series);
    PPU_TRY(ppu_tell_processes_apart(preparation, counters, err));
    PPU_TRY(refuse_unsettled(preparation, counters, err));
    /* The flows beside a level are allocations. Unless they make an upload of their own, they have
     * no type. */
    enum ppu_type flow_type = type;
    if (ppu_type_is_level(type)) {
        flow_type = gives_allocations(series, counters, has_allocation_profiles)
                        ? PPU_TYPE_HEAP_ALLOC
                        : PPU_TYPE_UNKNOWN;
    }
    /* Less a base, what is in use is only a difference, so the allocations go alone. */
    bool sends_levels = flow_type != PPU_TYPE_HEAP_ALLOC || !preparation->consumer->uploads ||
                        !preparation->options->refine.base.count || preparation->is_of_base;
    for (size_t i = 0; i < series.count; i++) {
        struct ppu_input *input = series.items[i];
        if ((input->columns & PPU_LEVELS) && sends_levels) {
            PPU_TRY(ppu_contributions_add(preparation, contributions,
                                          level_contribution(preparation, input, type), err));
        }
        if (input->is_only_id || ((input->columns & PPU_FLOWS) && !input->is_counter)) {
            enum ppu_type as = input->is_only_id ? type : flow_type;
            struct ppu_contribution contribution =
                ppu_contribution_of(preparation, input, PPU_FLOWS, as);
            contribution.span = (struct ppu_span){0};
            PPU_TRY(ppu_contributions_add(preparation, contributions, contribution, err));
        }
    }
    return counters.count
               ? ppu_add_growth_contributions(preparation, counters, flow_type, contributions, err)
               : PPU_OK;
}

static int compare_contributions(const void *left, const void *right)
{
    const struct ppu_contribution *a = left;
    const struct ppu_contribution *b = right;
    int order = ppu_series_compare(&a->key.series, &b->key.series);
    order = order ? order : PPU_COMPARE(a->key.window, b->key.window);
    order = order ? order : PPU_COMPARE(a->key.earlier_upload, b->key.earlier_upload);
    order = order ? order : PPU_COMPARE(a->input, b->input);
    order = order ? order : PPU_COMPARE(a->columns, b->columns);
    return order ? order : PPU_COMPARE(a->type, b->type);
}

ppu_status ppu_group(struct ppu_preparation *preparation, struct ppu_inputs inputs,
                     struct ppu_contributions *contributions, struct ppu_error *err)
{
    if (inputs.count == 0) {
        return PPU_OK;
    }
    PPU_TRY(settle_variants(inputs, err));
    if (!preparation->options->merging.isolates_files) {
        PPU_TRY(ppu_check_overlaps(preparation, inputs, err));
    }
    /* This is the set of deployments that have profiles of allocations alone. */
    PPU_AUTO(ppu_map_free) struct ppu_map with_allocation_profiles = {0};
    PPU_AUTO_FREE struct ppu_input **sorted = ppu_calloc(inputs.count, sizeof *sorted);
    if (!sorted) {
        return ppu_out_of_memory(err);
    }
    for (size_t i = 0; i < inputs.count; i++) {
        const struct ppu_input *input = sorted[i] = &inputs.items[i];
        if (input->series.type == PPU_TYPE_HEAP_ALLOC && input->columns &&
            !ppu_map_put(&with_allocation_profiles, (uintptr_t)input->series.deployment, 1)) {
            return ppu_out_of_memory(err);
        }
    }
    qsort(sorted, inputs.count, sizeof *sorted, compare_by_series);
    for (size_t start = 0, end = 0; start < inputs.count; start = end) {
        const struct ppu_series *series = &sorted[start]->series;
        while (end < inputs.count && ppu_series_equal(series, &sorted[end]->series)) {
            end++;
        }
        PPU_TRY(ppu_cancel_check(preparation->observer->cancel, err));
        PPU_TRY(add_series(preparation, (struct ppu_input_range){sorted + start, end - start},
                           ppu_map_has(&with_allocation_profiles, (uintptr_t)series->deployment),
                           contributions, err));
    }
    PPU_SORT(*contributions, compare_contributions);
    return PPU_OK;
}
