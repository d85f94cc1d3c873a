/* Turns each group into a finished profile: it combines the contributions, refines the result and
 * hands it to the consumer. A heap group can give two, HEAP and HEAP_ALLOC. Groups are finished
 * side by side, and committed in order. */
#include "base/ordered.h"
#include "prepare/preparation.h"
#include "profile/combine.h"

ppu_status ppu_add_or_skip(struct ppu_preparation *preparation, struct ppu_combiner *combiner,
                           const struct ppu_addend *addend, bool *is_added, struct ppu_error *err)
{
    struct ppu_named_notes named;
    ppu_status status = ppu_combiner_add(combiner, addend,
                                         ppu_named_notes(&named, preparation->repeats, NULL), err);
    *is_added = status == PPU_OK;
    return *is_added || combiner->is_spoiled || !preparation->job->sources->keep_going
               ? status
               : ppu_skip_failed(preparation, addend->input->name, err);
}

/* The profiles of a group are read from the spool side by side, and added in order. */
struct adding {
    struct ppu_preparation *preparation;
    struct ppu_contributions group;
    struct ppu_combiner *combiner;
    pthread_rwlock_t lock;
    size_t next;
};

/* One input on its way into the combiner. It has two contributions if it gives both levels and
 * amounts. */
struct item {
    struct ppu_contribution *contributions;
    size_t contribution_count;
    struct ppu_addend addend;
    struct ppu_error err;
};

static bool take_contributions(void *context, void *argument)
{
    struct adding *adding = context;
    struct item *item = argument;
    struct ppu_contribution *end = adding->group.items + adding->group.count;
    struct ppu_contribution *contribution = adding->group.items + adding->next;
    while (contribution < end && (!contribution->columns || contribution->input->is_added)) {
        contribution++;
    }
    if (contribution == end) {
        return false;
    }
    bool is_pair = contribution + 1 < end && contribution[1].input == contribution->input &&
                   !contribution[1].baseline;
    item->contributions = contribution;
    item->contribution_count = is_pair ? 2 : 1;
    item->addend.input = contribution->input;
    item->addend.columns = contribution[0].columns | contribution[is_pair].columns;
    adding->next = (size_t)(contribution - adding->group.items) + item->contribution_count;
    return true;
}

static ppu_status load_contributions(const struct ppu_spool *spool, struct item *item)
{
    struct ppu_contribution *contribution = item->contributions;
    struct ppu_addend *addend = &item->addend;
    PPU_TRY(ppu_input_take_profile(contribution->input, spool, &addend->profile, &item->err));
    if (!contribution->baseline) {
        return PPU_OK;
    }
    /* Files that were copied together have times that say nothing of the interval. */
    int64_t duration = ppu_time_between(contribution->baseline, contribution->input);
    bool is_known = !contribution->input->evidence.has_only_file_time || duration >= PPU_SECOND;
    addend->profile->duration_nanos = is_known ? duration : 0;
    return ppu_input_take_profile(contribution->baseline, spool, &addend->baseline, &item->err);
}

static void load(void *context, void *argument)
{
    struct item *item = argument;
    item->err.status = load_contributions(&((struct adding *)context)->preparation->spool, item);
}

static void match(void *context, void *argument)
{
    struct adding *adding = context;
    struct item *item = argument;
    if (item->err.status == PPU_OK) {
        ppu_combiner_match(adding->combiner, &adding->lock, &item->addend);
    }
}

static ppu_status add(void *context, void *argument, struct ppu_error *err)
{
    struct adding *adding = context;
    struct item *item = argument;
    PPU_TRY(ppu_error_pass_on(&item->err, err));
    bool is_added = false;
    pthread_rwlock_wrlock(&adding->lock);
    ppu_status status =
        ppu_add_or_skip(adding->preparation, adding->combiner, &item->addend, &is_added, err);
    pthread_rwlock_unlock(&adding->lock);
    for (size_t i = 0; !is_added && i < item->contribution_count; i++) {
        item->contributions[i].columns = 0;
        item->contributions[i].is_listed = false;
    }
    return status;
}

static void drop_item(void *argument)
{
    struct item *item = argument;
    ppu_profile_free(item->addend.profile);
    ppu_profile_free(item->addend.baseline);
}

static ppu_status add_contributions(struct ppu_preparation *preparation,
                                    struct ppu_contributions group, struct ppu_combiner *combiner,
                                    size_t jobs, struct ppu_error *err)
{
    struct adding adding = {preparation, group, combiner,
                            .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
    jobs = group.count > 2 ? jobs : 1;
    struct ppu_ordered_work work = {.context = &adding,
                                    .item_size = sizeof(struct item),
                                    .next = take_contributions,
                                    .work = load,
                                    .preview = jobs > 1 ? match : NULL,
                                    .commit = add,
                                    .drop = drop_item,
                                    .cancel = preparation->observer->cancel};
    return ppu_ordered_run(&work, jobs, err);
}

static bool add_source(struct ppu_source_names *sources, struct ppu_map *listed,
                       const struct ppu_input *input)
{
    return ppu_map_has(listed, (uintptr_t)input->name) ||
           (ppu_map_put(listed, (uintptr_t)input->name, 1) && PPU_PUSH(*sources, input->name));
}

/* Fills in all but the profile, from the contributions that an upload of one of `types` lists. */
static ppu_status describe(const struct ppu_preparation *preparation,
                           const struct ppu_contributions *group, unsigned types,
                           struct ppu_finished *finished, struct ppu_error *err)
{
    const struct ppu_input *first = group->items[0].input;
    *finished = (struct ppu_finished){.series = group->items[0].key.series,
                                      .was_sent_before = group->items[0].key.earlier_upload != 0,
                                      .capture_name = preparation->job->capture.name,
                                      .order = first->order,
                                      .guess = first->guess,
                                      .format = first->format};
    PPU_AUTO(ppu_map_free) struct ppu_map listed = {0};
    for (const struct ppu_contribution *contribution = group->items;
         contribution < group->items + group->count; contribution++) {
        struct ppu_input_ref ref = {contribution->input->id, contribution->span};
        finished->has_counters |= contribution->input->is_counter;
        if (contribution->is_listed && (types & 1u << contribution->type) &&
            ((contribution->previous &&
              !add_source(&finished->sources, &listed, contribution->previous)) ||
             !add_source(&finished->sources, &listed, contribution->input) ||
             (preparation->job->journal && !PPU_PUSH(finished->inputs, ref)))) {
            return ppu_out_of_memory(err);
        }
    }
    return PPU_OK;
}

/* Checks a finished profile, lets the consumer process it, and moves it to `list`. */
static ppu_status hand_over(const struct ppu_preparation *preparation,
                            struct ppu_finished *finished, struct ppu_finished_list *list,
                            struct ppu_error *err)
{
    /* A journal of version 1 can recognize an upload only now that all its inputs are known. */
    struct ppu_journal *journal = preparation->job->journal;
    if (!finished->was_sent_before && finished->inputs.count &&
        ppu_journal_has_earlier_lines(journal)) {
        PPU_TRY(ppu_journal_recognize_upload(journal, &finished->series, &finished->inputs, err));
        finished->was_sent_before =
            ppu_journal_look_up(journal, &finished->series, finished->inputs.items[0].id).key != 0;
    }
    struct ppu_sources_text name = ppu_sources_text(&finished->sources);
    struct ppu_named_notes named;
    const struct ppu_notes *notes = ppu_guarded_notes(&named, preparation, name.text);
    PPU_TRY(ppu_check_finished(preparation, finished, notes, err));
    const struct ppu_consumer *consumer = preparation->consumer;
    if (consumer->process) {
        PPU_TRY(consumer->process(consumer->context, finished, notes, err));
    }
    PPU_TRY(ppu_check_refusal(&named, false, err));
    return ppu_finished_list_add(list, finished, err);
}

static bool has_anything_in_use(const struct ppu_profile *profile)
{
    for (size_t column = 0; column < profile->column_count; column++) {
        bool is_level = ppu_column_is_level(profile, column);
        for (size_t i = 0; is_level && i < profile->samples.count; i++) {
            if (ppu_sample_values(profile, i)[column]) {
                return true;
            }
        }
    }
    return false;
}

/* Sends a heap series as HEAP and as HEAP_ALLOC, or as the one of them that is due. */
static ppu_status hand_over_halves(const struct ppu_preparation *preparation,
                                   const struct ppu_contributions *group, unsigned types,
                                   struct ppu_finished *whole, const struct ppu_notes *notes,
                                   struct ppu_finished_list *list, struct ppu_error *err)
{
    PPU_AUTO(ppu_finished_free) struct ppu_finished half = {0};
    if ((types & 1u << PPU_TYPE_HEAP) && has_anything_in_use(whole->profile)) {
        PPU_TRY(describe(preparation, group, 1u << PPU_TYPE_HEAP, &half, err));
        PPU_TRY(ppu_profile_copy(whole->profile, &half.profile, err));
        half.jobs = whole->jobs;
        PPU_TRY(hand_over(preparation, &half, list, err));
    } else if (types & 1u << PPU_TYPE_HEAP) {
        ppu_note(notes,
                 "skipped the HEAP upload, because nothing is in use; sending HEAP_ALLOC only");
    } else if (preparation->bases.count) {
        ppu_note(notes, "took only HEAP_ALLOC, since a difference does not tell what is in use");
    }
    PPU_TRY(describe(preparation, group, 1u << PPU_TYPE_HEAP_ALLOC, &half, err));
    half.jobs = whole->jobs;
    half.profile = PPU_TAKE(whole->profile);
    half.series.type = half.profile->declared_type = PPU_TYPE_HEAP_ALLOC;
    ppu_type_keep_alloc_columns(half.profile);
    return hand_over(preparation, &half, list, err);
}

/* Completes the header of a combined profile. A growth takes the time of its first step. A result
 * that could pass for a snapshot of a counter is marked as final, so that it is not taken for one
 * when it is read again. */
static void complete_header(const struct ppu_contributions *group, struct ppu_profile *profile)
{
    size_t flow_count = 0; /* A growth counts as the two snapshots that it is made of. */
    for (const struct ppu_contribution *contribution = group->items;
         contribution < group->items + group->count; contribution++) {
        if (contribution->previous && profile->time_nanos) {
            profile->time_nanos = PPU_MIN(profile->time_nanos, contribution->input->time_nanos);
        }
        if (contribution->columns & PPU_FLOWS) {
            flow_count += contribution->baseline ? 2 : 1;
        }
    }
    enum ppu_type type = profile->declared_type;
    bool is_combined = flow_count > 1 || (flow_count && group->items[0].input->is_final);
    bool looks_like_snapshot =
        profile->time_nanos &&
        (type == PPU_TYPE_HEAP || (ppu_type_has_counters(type) && !profile->duration_nanos));
    if (is_combined && looks_like_snapshot) {
        ppu_profile_mark_final(profile);
    }
}

static ppu_status finish(struct ppu_preparation *preparation, struct ppu_contributions group,
                         struct ppu_combiner *combiner, size_t jobs, struct ppu_finished *whole,
                         const char *name, struct ppu_finished_list *list, struct ppu_error *err)
{
    unsigned types = 0;
    for (size_t i = 0; i < group.count; i++) {
        types |= group.items[i].is_listed ? 1u << group.items[i].type : 0;
    }
    struct ppu_named_notes named;
    const struct ppu_notes *notes = ppu_named_notes(&named, preparation->repeats, name);
    PPU_TRY(ppu_combiner_take(combiner, &whole->profile, notes, err));
    if (!whole->profile) {
        return PPU_OK;
    }
    whole->jobs = jobs;
    PPU_TRY(ppu_explain(&group, combiner, whole->profile, notes, err));
    if (preparation->is_of_base) {
        return ppu_finished_list_add(list, whole, err);
    }
    if (combiner->aggregate != PPU_AGGREGATE_SUM) {
        complete_header(&group, whole->profile);
    }
    PPU_TRY(ppu_refine(preparation, whole, name, notes, err));
    whole->gives_allocations =
        whole->series.type == PPU_TYPE_HEAP && (types & 1u << PPU_TYPE_HEAP_ALLOC);
    /* A journal keeps the two types apart, even if it has only local sinks. */
    return whole->gives_allocations && (preparation->consumer->uploads || preparation->job->journal)
               ? hand_over_halves(preparation, &group, types, whole, notes, list, err)
               : hand_over(preparation, whole, list, err);
}

ppu_status ppu_finish_group(struct ppu_preparation *preparation, struct ppu_contributions group,
                            size_t jobs, struct ppu_finished_list *list, struct ppu_error *err)
{
    PPU_AUTO(ppu_combiner_free)
    struct ppu_combiner own = {.aggregate = preparation->options->merging.aggregate};
    struct ppu_combiner *sum = ppu_sum_of(preparation, &group.items[0].key);
    struct ppu_combiner *combiner = sum ? sum : &own;
    ppu_status status = add_contributions(preparation, group, combiner, jobs, err);
    /* A spoiled sum fails only this group, which -keep_going can skip under the name of its
     * sources. */
    if (status != PPU_OK && !combiner->is_spoiled) {
        return status;
    }
    PPU_AUTO(ppu_finished_free) struct ppu_finished whole = {0};
    struct ppu_error lack;
    if (describe(preparation, &group, ~0u, &whole, &lack) != PPU_OK) {
        return ppu_out_of_memory(err);
    }
    if (!whole.sources.count) {
        return status;
    }
    if (group.items[0].key.is_complete) {
        return ppu_finished_list_add(list, &whole, err);
    }
    struct ppu_sources_text name = ppu_sources_text(&whole.sources);
    if (status == PPU_OK) {
        status = finish(preparation, group, combiner, jobs, &whole, name.text, list, err);
    }
    return status == PPU_OK ? PPU_OK : ppu_skip_failed(preparation, name.text, err);
}

ppu_status ppu_commit(struct ppu_preparation *preparation, struct ppu_finished_list *list,
                      struct ppu_error *err)
{
    for (size_t i = 0; i < list->count; i++) {
        PPU_TRY(
            preparation->consumer->commit(preparation->consumer->context, &list->items[i], err));
        preparation->committed++;
    }
    return PPU_OK;
}

struct finishing {
    struct ppu_preparation *preparation;
    const struct ppu_contributions *contributions;
    size_t next;
};

struct group {
    struct ppu_contributions contributions;
    size_t jobs;
    struct ppu_finished_list finished;
    struct ppu_error err;
};

static bool take_group(void *context, void *argument)
{
    struct finishing *finishing = context;
    struct group *group = argument;
    struct ppu_contribution *first = finishing->contributions->items + finishing->next;
    size_t left = finishing->contributions->count - finishing->next;
    size_t count = 0;
    while (count < left && ppu_group_hash(&first[count].key) == ppu_group_hash(&first->key)) {
        count++;
    }
    group->contributions = (struct ppu_contributions){first, count, 0};
    /* Many groups keep the cores busy by themselves. But the first may be the only one, and one
     * with over a quarter of the work would be the last to end, so those get all the cores. */
    bool takes_all_cores = finishing->next == 0 || 4 * count > finishing->contributions->count;
    group->jobs = takes_all_cores ? finishing->preparation->jobs : 1;
    finishing->next += count;
    return count > 0;
}

static void work_on_group(void *context, void *argument)
{
    struct group *group = argument;
    group->err.status =
        ppu_finish_group(((struct finishing *)context)->preparation, group->contributions,
                         group->jobs, &group->finished, &group->err);
}

static ppu_status commit_group(void *context, void *argument, struct ppu_error *err)
{
    struct group *group = argument;
    PPU_TRY(ppu_error_pass_on(&group->err, err));
    return ppu_commit(((struct finishing *)context)->preparation, &group->finished, err);
}

static void drop_group(void *argument)
{
    ppu_finished_list_free(&((struct group *)argument)->finished);
}

ppu_status ppu_finish_groups(struct ppu_preparation *preparation,
                             const struct ppu_contributions *contributions, struct ppu_error *err)
{
    struct finishing finishing = {preparation, .contributions = contributions};
    struct ppu_ordered_work work = {.context = &finishing,
                                    .item_size = sizeof(struct group),
                                    .next = take_group,
                                    .work = work_on_group,
                                    .commit = commit_group,
                                    .drop = drop_group,
                                    .cancel = preparation->observer->cancel};
    return contributions->count ? ppu_ordered_run(&work, preparation->jobs, err) : PPU_OK;
}
