/* Reads all sources on all cores, and passes each on in order. */
#include "base/ordered.h"
#include "prepare/recall.h"
#include "profile/combine.h"
#include "profile/freeze.h"
#include "profile/health.h"

struct gathering {
    struct ppu_preparation *preparation;
    struct ppu_walk *walk;
    struct ppu_sums *sums;
    pthread_rwlock_t sums_lock;
    bool is_base;
    size_t taken;
    bool walk_failed;
    struct ppu_recall recall;
    const struct ppu_deployment *only_deployment; /* With a base, which suits just one. */
    size_t done;
    bool watches_growth;
    struct ppu_sketches sketches;
    struct ppu_guess first_guess; /* For -type, which suits one type only. */
    const char *first_guessed_name;
};

struct item {
    struct ppu_source_file input;
    const char *name;
    struct ppu_finished model; /* What all its profiles share. */
    enum ppu_content content;
    struct ppu_error err;
    struct ppu_finished_list parts;
    struct ppu_finished_list finished;
    struct ppu_sketches sketches;
    struct ppu_object_parts object_parts; /* Only if it is from an object. */
    bool parks;
};

static ppu_status read_rest(const struct ppu_preparation *preparation, struct item *item,
                            struct ppu_error *err)
{
    return ppu_source_file_read_rest(&item->input, preparation->options->fetch.max_size,
                                     preparation->observer->cancel, err);
}

/* Equal files are numbered here, where they still come in order. */
static ppu_status identify(struct gathering *gathering, struct item *item, struct ppu_error *err)
{
    const struct ppu_sums *bases = &gathering->preparation->bases;
    struct ppu_input_id id = {0};
    const struct ppu_source_file *input = &item->input;
    PPU_TRY(read_rest(gathering->preparation, item, err));
    PPU_TRY(ppu_digest_extend_with_file(&id.digest, ppu_buffer_bytes(&input->data),
                                        input->has_rest ? input->rest_fd : -1, err));
    for (size_t i = 0; !gathering->is_base && i < bases->count; i++) {
        id.partner += ppu_digest_start(&bases->items[i]->head.chain);
    }
    item->model.chain = id.digest;
    PPU_TRY(ppu_recall_count(&gathering->recall, item->model.series.deployment, &id, err));
    return PPU_PUSH(item->model.inputs, id) ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status open_item(struct gathering *gathering, struct item *item, struct ppu_error *err)
{
    struct ppu_preparation *preparation = gathering->preparation;
    ppu_status status = ppu_walk_next(gathering->walk, &item->input, err);
    if (!item->input.name) {
        return status;
    }
    item->name = ppu_arena_copy(&preparation->intake->source_names, ppu_bytes_of(item->input.name));
    if (!item->name || !PPU_PUSH(item->model.sources, item->name)) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(status);
    item->model.order = gathering->taken++;
    if (item->input.has_arrived) {
        item->object_parts = gathering->recall.skipped;
        gathering->recall.skipped = (struct ppu_object_parts){0};
        return gathering->recall.lacks_memory ? ppu_out_of_memory(err) : PPU_OK;
    }
    const struct ppu_deployment *own = item->input.origin.deployment;
    item->model.series.deployment = own ? own : preparation->job->deployment;
    return preparation->receiver->earlier_delivery ? identify(gathering, item, err) : PPU_OK;
}

static bool take_item(void *context, void *argument)
{
    struct gathering *gathering = context;
    struct item *item = argument;
    if (gathering->walk_failed) {
        return false;
    }
    item->err.status = open_item(gathering, item, &item->err);
    /* An error without a name is about the walk itself. */
    gathering->walk_failed = !item->name;
    return item->name || item->err.status != PPU_OK;
}

/* A binary further on in a folder or archive may be the one that gives it names. */
static bool waits_for_binaries(const struct ppu_preparation *preparation,
                               const struct ppu_finished_list *parts)
{
    const struct ppu_symbolize_mode *mode = &preparation->options->refine.symbolize.mode;
    bool waits = mode->force;
    for (size_t i = 0; i < parts->count && !mode->skips_local; i++) {
        waits |= ppu_profile_wants_symbols(parts->items[i].profile);
    }
    return waits;
}

/* Appended profiles of one type count as one input, unless their own times matter. */
static ppu_status merge_appended(struct ppu_preparation *preparation, struct item *item,
                                 struct ppu_error *err)
{
    struct ppu_named_notes named;
    const struct ppu_notes *notes = ppu_named_notes(&named, &preparation->repeats, item->name);
    bool mean = preparation->options->merging.aggregate == PPU_AGGREGATE_MEAN;
    PPU_AUTO(ppu_sums_free) struct ppu_sums sums = {0};
    for (size_t i = 0; i < item->parts.count; i++) {
        PPU_TRY(ppu_sums_add(&sums, &item->parts.items[i], notes, err));
    }
    PPU_TRY(ppu_sums_close(&sums, notes, err));
    ppu_finished_list_free(&item->parts);
    for (size_t i = 0; i < sums.count; i++) {
        PPU_AUTO(ppu_finished_free) struct ppu_finished merged = {0};
        PPU_TRY(ppu_sum_take(sums.items[i], mean, &merged, err));
        PPU_TRY(ppu_finished_list_add(&item->parts, &merged, err));
    }
    return PPU_OK;
}

static ppu_status read_item(struct gathering *gathering, struct item *item, struct ppu_error *err)
{
    struct ppu_preparation *preparation = gathering->preparation;
    PPU_TRY(read_rest(preparation, item, err));
    PPU_TRY(
        ppu_classify(preparation, &item->input, &item->model, &item->parts, &item->content, err));
    for (size_t i = 0; i < item->parts.count && item->model.inputs.count && !gathering->is_base;
         i++) {
        struct ppu_finished *part = &item->parts.items[i];
        part->earlier_delivery =
            ppu_earlier_delivery(preparation, &part->series, part->inputs.items);
        int64_t time = part->profile->time_nanos;
        if (item->input.has_object &&
            !PPU_PUSH(item->object_parts,
                      (struct ppu_object_part){part->series, part->inputs.items[0],
                                               PPU_MAX(time, 0), part->gives_allocations})) {
            return ppu_out_of_memory(err);
        }
    }
    for (size_t i = 0; i < item->parts.count && gathering->watches_growth; i++) {
        struct ppu_sketch sketch = ppu_sketch_of(&item->parts.items[i]);
        PPU_TRY(!sketch.name || PPU_PUSH(item->sketches, sketch) ? PPU_OK : ppu_out_of_memory(err));
    }
    bool sorts = ppu_merging_sorts_by_time(&preparation->options->merging);
    if (!gathering->sums) {
        PPU_TRY(item->parts.count > 1 && !sorts ? merge_appended(preparation, item, err) : PPU_OK);
        item->parks = sorts || waits_for_binaries(preparation, &item->parts);
    }
    for (size_t i = 0; i < item->parts.count; i++) {
        struct ppu_finished *part = &item->parts.items[i];
        /* A URL may hold a password, so it stays out of the spool. */
        if (item->input.origin.url && !item->parks) {
            ppu_profile_set_source_url(part->profile, item->input.origin.url);
        }
        if (item->parks) {
            PPU_TRY(ppu_profile_freeze(part->profile, &part->product, err));
        } else if (!gathering->sums) {
            PPU_TRY(ppu_profile_compact(&part->profile, err));
            PPU_TRY(ppu_refine(preparation, part, &item->finished, err));
        }
    }
    return PPU_OK;
}

static void work_on(void *context, void *argument)
{
    struct item *item = argument;
    if (item->err.status == PPU_OK && !item->input.is_executable && !item->input.has_arrived) {
        item->err.status = read_item(context, item, &item->err);
    }
}

static void match_item(void *context, void *argument)
{
    struct gathering *gathering = context;
    struct item *item = argument;
    for (size_t i = 0; i < item->parts.count && item->err.status == PPU_OK; i++) {
        ppu_sums_match(gathering->sums, &gathering->sums_lock, &item->parts.items[i]);
    }
}

/* `go test` names its traces and coverage files *.out, like its profiles. */
static bool is_passed_over(const struct gathering *gathering, const struct item *item)
{
    return item->err.status == PPU_NOT_PROFILE &&
           (!item->input.is_named || item->input.is_no_candidate ||
            (item->content == PPU_CONTENT_GO_TEST_OUTPUT &&
             ppu_walk_source_count(gathering->walk) > 1));
}

static enum ppu_type family_of(enum ppu_type type)
{
    return type == PPU_TYPE_HEAP_ALLOC || type == PPU_TYPE_PEAK_HEAP ? PPU_TYPE_HEAP : type;
}

static ppu_status check_one_type(struct gathering *gathering, const struct item *item,
                                 const struct ppu_finished *part, struct ppu_error *err)
{
    struct ppu_guess guess = part->guess;
    if (!gathering->preparation->job->type || item->input.origin.stated_type || !guess.type ||
        guess.reason == PPU_GUESS_ASSUMED) {
        return PPU_OK;
    }
    if (!gathering->first_guessed_name) {
        gathering->first_guess = guess;
        gathering->first_guessed_name = part->sources.items[0];
    }
    if (family_of(guess.type) == family_of(gathering->first_guess.type)) {
        return PPU_OK;
    }
    return ppu_fail(err, PPU_USAGE, "leave -type out, or run once for each type",
                    "-type cannot apply to inputs of several types: %.300s is %s and %.300s is %s",
                    gathering->first_guessed_name, ppu_type_name(gathering->first_guess.type),
                    part->sources.items[0], ppu_type_name(guess.type));
}

static ppu_status check_one_deployment(struct gathering *gathering, const struct item *item,
                                       struct ppu_error *err)
{
    const struct ppu_deployment *first = gathering->only_deployment;
    gathering->only_deployment = item->model.series.deployment;
    return gathering->is_base || !gathering->preparation->bases.count || !first ||
                   first == gathering->only_deployment
               ? PPU_OK
               : ppu_fail(err, PPU_USAGE, "run once for each, or use -aggregate=delta",
                          "one base cannot be subtracted from several deployments, such as %.200s "
                          "and %.200s",
                          ppu_deployment_identity(first),
                          ppu_deployment_identity(gathering->only_deployment));
}

static ppu_status pass_on(struct gathering *gathering, const struct item *item,
                          struct ppu_finished *part, struct ppu_error *err)
{
    struct ppu_preparation *preparation = gathering->preparation;
    PPU_TRY(check_one_type(gathering, item, part, err));
    if (!gathering->sums) {
        return ppu_park(preparation, part, item->input.origin.url, err);
    }
    struct ppu_named_notes named;
    pthread_rwlock_wrlock(&gathering->sums_lock);
    gathering->sums->keeps_allocations_apart |=
        !gathering->is_base && (preparation->receiver->uploads || item->input.origin.url) &&
        !gathering->sums->count;
    ppu_status status = ppu_sums_add(gathering->sums, part,
                                     ppu_named_notes(&named, &preparation->repeats, NULL), err);
    pthread_rwlock_unlock(&gathering->sums_lock);
    bool may_skip = preparation->job->sources->keep_going && !gathering->is_base;
    return status == PPU_BAD_PROFILE && may_skip ? ppu_skip_failed(preparation, item->name, err)
                                                 : status;
}

static ppu_status commit_failure(const struct gathering *gathering, const struct item *item,
                                 struct ppu_error *err)
{
    if (is_passed_over(gathering, item)) {
        return ppu_skip_other(gathering->preparation, &item->input, item->content,
                              item->err.message, err);
    }
    *err = item->err;
    /* Without its whole base a difference would be wrong, not just incomplete. */
    if (item->name && gathering->is_base) {
        ppu_error_prefix(err, "%s", item->name);
        return err->status;
    }
    return item->name ? ppu_skip_failed(gathering->preparation, item->name, err) : err->status;
}

static ppu_status commit_item(void *context, void *argument, struct ppu_error *err)
{
    struct gathering *gathering = context;
    struct item *item = argument;
    struct ppu_preparation *preparation = gathering->preparation;
    ppu_observer_progress(preparation->observer, PPU_PHASE_READING, ++gathering->done, 0);
    if (item->input.has_arrived && item->err.status == PPU_OK) {
        return ppu_recall_commit(&gathering->recall, item->name, &item->object_parts, err);
    }
    bool is_used_up =
        item->err.status == PPU_OK ? !item->input.is_executable : is_passed_over(gathering, item);
    PPU_TRY(ppu_recall_note(&gathering->recall, &item->input,
                            is_used_up ? &item->object_parts : NULL, err));
    if (item->err.status != PPU_OK) {
        return commit_failure(gathering, item, err);
    }
    if (item->input.is_executable) {
        ppu_detail(&preparation->observer->notes, "%s is an executable; keeping it for symbols",
                   item->name);
        preparation->named_executable = item->input.is_named ? item->name : NULL;
        return ppu_symbolizer_offer(preparation->symbolizer, item->name,
                                    ppu_buffer_bytes(&item->input.data), item->input.is_named, err);
    }
    PPU_TRY(check_one_deployment(gathering, item, err));
    for (size_t i = 0; i < item->sketches.count; i++) {
        item->sketches.items[i].position = (uint32_t)gathering->sketches.count;
        PPU_TRY(PPU_PUSH(gathering->sketches, item->sketches.items[i]) ? PPU_OK
                                                                       : ppu_out_of_memory(err));
    }
    for (size_t i = 0; i < item->parts.count && (gathering->sums || item->parks); i++) {
        PPU_TRY(pass_on(gathering, item, &item->parts.items[i], err));
    }
    for (size_t i = 0; i < item->finished.count; i++) {
        PPU_TRY(check_one_type(gathering, item, &item->finished.items[i], err));
    }
    return ppu_commit(preparation, &item->finished, err);
}

static void drop_item(void *argument)
{
    struct item *item = argument;
    ppu_source_file_free(&item->input);
    ppu_finished_free(&item->model);
    free(item->sketches.items);
    free(item->object_parts.items);
    ppu_finished_list_free(&item->parts);
    ppu_finished_list_free(&item->finished);
}

/* Whether inputs end up added to each other, here or in the console. */
static bool adds_inputs_up(const struct ppu_preparation *preparation)
{
    const struct ppu_merge_options *merging = &preparation->options->merging;
    return (merging->merges || preparation->receiver->uploads) &&
           merging->aggregate < PPU_AGGREGATE_LAST;
}

ppu_status ppu_gather(struct ppu_preparation *preparation, const struct ppu_sources *sources,
                      struct ppu_sums *sums, struct ppu_walk **walk, struct ppu_error *err)
{
    const struct ppu_observer *observer = preparation->observer;
    struct gathering gathering = {.preparation = preparation,
                                  .recall.preparation = preparation,
                                  .sums = sums,
                                  .sums_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                                  .is_base = sums == &preparation->bases,
                                  .watches_growth = adds_inputs_up(preparation)};
    struct ppu_walk_owner owner = {.deployment =
                                       gathering.is_base ? NULL : preparation->job->deployment,
                                   .deployments = &preparation->intake->deployments};
    PPU_TRY(ppu_recall_begin(&gathering.recall, &owner, err));
    PPU_TRY(ppu_walk_new(sources, &preparation->options->fetch, owner, observer, walk, err));
    gathering.walk = *walk;
    struct ppu_ordered_work work = {.context = &gathering,
                                    .item_size = sizeof(struct item),
                                    .next = take_item,
                                    .work = work_on,
                                    .preview = sums ? match_item : NULL,
                                    .commit = commit_item,
                                    .drop = drop_item,
                                    .cancel = observer->cancel};
    ppu_status status = ppu_ordered_run(&work, preparation->jobs, err);
    status = status == PPU_OK ? ppu_recall_end(&gathering.recall, err) : status;
    if (status == PPU_OK) {
        struct ppu_named_notes named;
        ppu_check_growth(&gathering.sketches, ppu_named_notes(&named, &preparation->repeats, NULL));
    }
    free(gathering.sketches.items);
    ppu_recall_free(&gathering.recall);
    return status == PPU_OK && sums ? ppu_sums_close(sums, &observer->notes, err) : status;
}
