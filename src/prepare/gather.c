/* Reads all sources into inputs. One thread at a time takes the next file from the walk, any thread
 * reads and classifies it, and admit.c gets the files in the order of the walk (base/ordered.h). A
 * file that is no profile is passed over if it was merely found, and is an error if the user named
 * it. */
#include "base/ordered.h"
#include "prepare/reading.h"
#include "profile/health.h"

static ppu_status open_file(struct ppu_reading *reading, struct ppu_read_file *item,
                            struct ppu_error *err)
{
    struct ppu_preparation *preparation = reading->preparation;
    ppu_status status = ppu_walk_next(preparation->walk, &item->file, err);
    if (!item->file.name) {
        return status;
    }
    const struct ppu_deployment *own = item->file.origin.deployment;
    item->model = (struct ppu_input){.series.deployment = own ? own : preparation->job->deployment,
                                     .name = ppu_arena_copy(&preparation->source_log->source_names,
                                                            ppu_bytes_of(item->file.name)),
                                     .object = item->file.object,
                                     .order = reading->taken++};
    return item->model.name ? status : ppu_out_of_memory(err);
}

static bool take_file(void *context, void *argument)
{
    struct ppu_reading *reading = context;
    struct ppu_read_file *item = argument;
    if (reading->walk_failed) {
        return false;
    }
    item->err.status = open_file(reading, item, &item->err);
    /* An error without a name is about the walk itself. */
    reading->walk_failed = !item->model.name;
    return item->model.name || item->err.status != PPU_OK;
}

/* Tells whether the file's one input is a group by itself, whatever else is read. Then it skips the
 * spool. But a binary further on in a folder or archive may be the one that gives it names. */
static bool is_alone(const struct ppu_reading *reading, const struct ppu_read_file *item)
{
    const struct ppu_prepare_options *options = reading->preparation->options;
    const struct ppu_symbolize_mode *mode = &options->refine.symbolize.mode;
    const struct ppu_input *input = item->inputs.items;
    return !options->merging.merges && !options->merging.window && !reading->has_history &&
           !reading->skips_objects && item->inputs.count == 1 && !item->loaded.chunks.count &&
           (ppu_is_plain_amount(input) ||
            (options->merging.isolates_files && !reading->preparation->job->journal)) &&
           !mode->force && (mode->skips_local || !ppu_profile_wants_symbols(input->profile));
}

static ppu_status finish_alone(struct ppu_preparation *preparation, struct ppu_read_file *item,
                               struct ppu_error *err)
{
    PPU_AUTO_ARRAY struct ppu_contributions contributions = {0};
    PPU_TRY(ppu_group(preparation, item->inputs, &contributions, err));
    /* Several files keep the cores busy by themselves, but the first may be the only one. */
    return ppu_finish_group(preparation, contributions, item->model.order ? 1 : preparation->jobs,
                            &item->finished, err);
}

static ppu_status read_file(struct ppu_reading *reading, struct ppu_read_file *item,
                            struct ppu_error *err)
{
    struct ppu_preparation *preparation = reading->preparation;
    struct ppu_source_file *file = &item->file;
    PPU_TRY(ppu_source_file_read_rest(file, preparation->options->fetch.max_size,
                                      preparation->observer->cancel, err));
    if (reading->needs_digests) {
        PPU_TRY(ppu_digest_extend_with_file(&item->digest, ppu_buffer_bytes(&file->data),
                                            file->has_rest ? file->rest_fd : -1, err));
    }
    PPU_TRY(ppu_classify(preparation, file, item->model, (struct ppu_chunk_choice){0},
                         &item->loaded, &item->inputs, err));
    item->is_finished = is_alone(reading, item);
    if (!item->is_finished) {
        return ppu_stage_inputs(reading, &item->inputs, err);
    }
    item->finishing_error.status = finish_alone(preparation, item, &item->finishing_error);
    return PPU_OK;
}

static void work_on(void *context, void *argument)
{
    struct ppu_read_file *item = argument;
    if (item->err.status == PPU_OK && !item->file.is_executable && !item->file.has_arrived) {
        item->err.status = read_file(context, item, &item->err);
    }
}

static void match_file(void *context, void *argument)
{
    struct ppu_read_file *item = argument;
    if (item->err.status == PPU_OK) {
        ppu_match_inputs(context, &item->inputs);
    }
}

/* Tells whether the failure is damage to an archive that was found in a folder and has shown no
 * profile so far. Such an archive is probably about something else, so it is passed over. */
static bool is_damaged_other(const struct ppu_reading *reading, const struct ppu_source_file *file)
{
    size_t size = file->damaged_archive;
    const char *last = reading->last_profile;
    return size && !ppu_name_promises_a_profile(file->name, PPU_CONTENT_EMPTY) &&
           !(last && strncmp(last, file->name, size) == 0 && last[size] == ':');
}

/* Tells whether the failure only means that the file is no profile, and the user did not ask for
 * it. `go test` names its traces and coverage files *.out, like its profiles, so a glob may name
 * them by accident. */
static bool is_passed_over(const struct ppu_reading *reading, const struct ppu_read_file *item)
{
    if (item->file.is_forbidden && item->err.status == PPU_IO) {
        return !item->file.is_named &&
               !ppu_name_promises_a_profile(item->file.name, PPU_CONTENT_TEXT);
    }
    return item->err.status == PPU_NOT_PROFILE &&
           (!item->file.is_named || item->file.is_no_candidate ||
            (item->loaded.content == PPU_CONTENT_GO_TEST_OUTPUT &&
             ppu_walk_source_count(reading->preparation->walk) > 1));
}

static enum ppu_type family_of(enum ppu_type type)
{
    return type == PPU_TYPE_HEAP_ALLOC || type == PPU_TYPE_PEAK_HEAP ? PPU_TYPE_HEAP : type;
}

static ppu_status check_one_type(struct ppu_reading *reading, const struct ppu_read_file *item,
                                 const struct ppu_input *input, struct ppu_error *err)
{
    struct ppu_guess guess = input->guess;
    if (!reading->preparation->job->type || item->file.origin.stated_type || !guess.type ||
        guess.reason == PPU_GUESS_ASSUMED) {
        return PPU_OK;
    }
    if (!reading->first_guessed_name) {
        reading->first_guess = guess.type;
        reading->first_guessed_name = input->name;
    }
    if (family_of(guess.type) == family_of(reading->first_guess)) {
        return PPU_OK;
    }
    return ppu_fail(err, PPU_USAGE, "leave -type out, or run once for each type",
                    "-type cannot apply to inputs of several types: %.300s is %s and %.300s is %s",
                    reading->first_guessed_name, ppu_type_name(reading->first_guess), input->name,
                    ppu_type_name(guess.type));
}

static ppu_status check_one_deployment(struct ppu_reading *reading,
                                       const struct ppu_read_file *item, struct ppu_error *err)
{
    const struct ppu_deployment *first = reading->only_deployment;
    reading->only_deployment = item->model.series.deployment;
    if (!reading->preparation->bases.count || !first || first == reading->only_deployment) {
        return PPU_OK;
    }
    return ppu_fail(err, PPU_USAGE, "run once for each; a series of counters needs no base",
                    "one base cannot be subtracted from several deployments, such as %.200s and "
                    "%.200s",
                    ppu_deployment_identity(first),
                    ppu_deployment_identity(reading->only_deployment));
}

static ppu_status commit_failure(struct ppu_reading *reading, const struct ppu_read_file *item,
                                 struct ppu_error *err)
{
    struct ppu_preparation *preparation = reading->preparation;
    bool is_other = is_passed_over(reading, item);
    if (!is_other || item->loaded.content == PPU_CONTENT_EMPTY) {
        PPU_TRY(ppu_fetch_object_again(preparation, item->model.object, err));
    }
    if (is_other || is_damaged_other(reading, &item->file)) {
        enum ppu_content content = is_other ? item->loaded.content : PPU_CONTENT_UNREAD_PROFILE;
        return ppu_skip_other(preparation, &item->file, content, item->err.message, err);
    }
    reading->last_profile = item->model.name;
    *err = item->err;
    return item->model.name ? ppu_skip_failed(preparation, item->model.name, err) : err->status;
}

static ppu_status commit_executable(struct ppu_preparation *preparation,
                                    const struct ppu_read_file *item, struct ppu_error *err)
{
    const char *name = item->model.name;
    ppu_detail(&preparation->observer->notes, "%s is an executable; keeping it for symbols", name);
    preparation->named_executable = item->file.is_named ? name : NULL;
    PPU_TRY(ppu_fetch_object_again(preparation, item->model.object, err));
    return ppu_symbolizer_offer(preparation->symbolizer, name, ppu_buffer_bytes(&item->file.data),
                                item->file.is_named, err);
}

static ppu_status commit_file(void *context, void *argument, struct ppu_error *err)
{
    struct ppu_reading *reading = context;
    struct ppu_read_file *item = argument;
    struct ppu_preparation *preparation = reading->preparation;
    ppu_observer_progress(preparation->observer, PPU_PHASE_READING, ++reading->done, 0);
    if (item->file.has_arrived && item->err.status == PPU_OK) {
        return ppu_admit_unread(reading, item, err);
    }
    PPU_TRY(ppu_add_object_need(preparation, (struct ppu_object_need){.object = item->model.object},
                                err));
    if (item->err.status != PPU_OK) {
        return commit_failure(reading, item, err);
    }
    if (item->file.is_executable) {
        return commit_executable(preparation, item, err);
    }
    reading->last_profile = item->model.name;
    PPU_TRY(check_one_deployment(reading, item, err));
    for (size_t i = 0; i < item->inputs.count; i++) {
        PPU_TRY(check_one_type(reading, item, &item->inputs.items[i], err));
    }
    return ppu_admit_file(reading, item, err);
}

static void drop_file(void *argument)
{
    struct ppu_read_file *item = argument;
    ppu_source_file_free(&item->file);
    ppu_loaded_free(&item->loaded);
    ppu_inputs_free(&item->inputs);
    ppu_finished_list_free(&item->finished);
}

ppu_status ppu_gather(struct ppu_preparation *preparation, struct ppu_error *err)
{
    const struct ppu_prepare_options *options = preparation->options;
    const struct ppu_prepare_job *job = preparation->job;
    PPU_AUTO(ppu_identities_free) struct ppu_identities identities = {0};
    struct ppu_reading reading = {.preparation = preparation,
                                  .identities = &identities,
                                  .sums_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                                  .has_history = !ppu_journal_is_empty(job->journal),
                                  .skips_objects = ppu_journal_knows_objects(job->journal),
                                  .needs_digests = ppu_journal_has_earlier_lines(job->journal)};
    struct ppu_walk_owner owner = {job->deployment, &preparation->source_log->deployments,
                                   job->journal, options->settings_key + preparation->base_id};
    PPU_TRY(ppu_walk_new(job->sources, &options->fetch, owner, preparation->observer,
                         &preparation->walk, err));
    struct ppu_ordered_work work = {
        .context = &reading,
        .item_size = sizeof(struct ppu_read_file),
        .next = take_file,
        .work = work_on,
        .preview = options->merging.merges && !options->merging.window ? match_file : NULL,
        .commit = commit_file,
        .drop = drop_file,
        .cancel = preparation->observer->cancel};
    PPU_TRY(ppu_ordered_run(&work, preparation->jobs, err));
    return ppu_admit_end(&reading, err);
}
