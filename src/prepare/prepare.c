/* Runs the steps in order: gather the inputs, group them, and finish each group. The sources of
 * -base or -diff_base go through the same steps first. */
#include "base/file.h"
#include "base/ordered.h"
#include "prepare/preparation.h"

enum { LARGEST_NAME_TABLE = 16 * 1024 * 1024 };

ppu_status ppu_prepare_check(const struct ppu_prepare_options *options,
                             const struct ppu_sources *sources, struct ppu_error *err)
{
    const struct ppu_refine_options *refine = &options->refine;
    if (refine->base.count && refine->diff_base.count) {
        return ppu_fail(err, PPU_USAGE, NULL, "-base and -diff_base cannot be used together");
    }
    if (refine->normalize && !refine->base.count && !refine->diff_base.count) {
        return ppu_fail(err, PPU_USAGE, NULL, "-normalize needs -base or -diff_base");
    }
    if (ppu_names_count(&sources->names, "-") + ppu_names_count(&refine->base, "-") +
            ppu_names_count(&refine->diff_base, "-") +
            ppu_bytes_is(ppu_bytes_of(sources->files_from), "-") >
        1) {
        return ppu_fail(err, PPU_USAGE, NULL, "stdin (-) can be read only once");
    }
    PPU_TRY(ppu_read_options_check(&options->read, err));
    return ppu_filter_check(&refine->filter, err);
}

static void drop_preparation(struct ppu_preparation *preparation)
{
    for (size_t i = 0; i < preparation->sums.count; i++) {
        if (preparation->sums.items[i]) {
            ppu_combiner_free(preparation->sums.items[i]);
        }
        free(preparation->sums.items[i]);
    }
    ppu_keyed_free(&preparation->sums);
    ppu_inputs_free(&preparation->inputs);
    ppu_spool_free(&preparation->spool);
    free(preparation->needs.items);
    ppu_map_free(&preparation->objects_to_fetch_again);
    ppu_walk_free(preparation->walk);
    if (!preparation->is_of_base) {
        ppu_symbolizer_free(preparation->symbolizer);
    }
}

static ppu_status gather_and_finish(struct ppu_preparation *preparation, struct ppu_error *err)
{
    PPU_AUTO_ARRAY struct ppu_contributions contributions = {0};
    PPU_TRY(ppu_gather(preparation, err));
    PPU_TRY(ppu_group(preparation, preparation->inputs, &contributions, err));
    PPU_TRY(ppu_record_needs(preparation, &contributions, err));
    return ppu_finish_groups(preparation, &contributions, err);
}

/* The base goes the same way as any source, as far as combining. Without all of it a difference
 * would be wrong, and not just incomplete, so -keep_going does not apply. */
static ppu_status prepare_bases(struct ppu_preparation *preparation,
                                struct ppu_finished_list *bases, struct ppu_error *err)
{
    const struct ppu_refine_options *refine = &preparation->options->refine;
    struct ppu_sources sources = {.names = refine->base.count ? refine->base : refine->diff_base};
    const char *flag = refine->base.count ? "-base" : "-diff_base";
    if (sources.names.count == 0) {
        return PPU_OK;
    }
    struct ppu_prepare_options options = *preparation->options;
    options.merging.merges = true;
    options.merging.window = 0;
    options.merging.isolates_files = false;
    struct ppu_prepare_job job = {&sources, .type = preparation->job->type};
    struct ppu_consumer consumer = {bases, preparation->consumer->uploads,
                                    .commit = ppu_finished_list_add};
    PPU_AUTO(drop_preparation) struct ppu_preparation of_base = *preparation;
    of_base.options = &options;
    of_base.job = &job;
    of_base.consumer = &consumer;
    of_base.is_of_base = true;
    PPU_TRY_AT(gather_and_finish(&of_base, err), err, "%s", flag);
    preparation->bases = *bases;
    preparation->base_id = of_base.id_sum;
    preparation->other_file_count = of_base.other_file_count;
    return bases->count ? PPU_OK : ppu_fail(err, PPU_FAILED, NULL, "%s: found no profile", flag);
}

static ppu_status conclude(const struct ppu_preparation *preparation, struct ppu_error *err)
{
    const struct ppu_sources *sources = preparation->job->sources;
    bool has_error = preparation->source_log->error_count > 0;
    if (preparation->other_file_count) {
        ppu_note(&preparation->observer->notes, "skipped %zu file(s) that are not profiles",
                 preparation->other_file_count);
    }
    /* With a journal, sound snapshots may give nothing but the place to go on from. */
    if (preparation->committed ||
        (preparation->job->journal && preparation->inputs.count && !has_error)) {
        return PPU_OK;
    }
    if (ppu_walk_left_any(preparation->walk)) {
        ppu_note(&preparation->observer->notes, "no profile is in this shard's share");
        return PPU_OK;
    }
    if (sources->names.count == 1 && preparation->named_executable) {
        return ppu_fail(
            err, PPU_NOT_PROFILE, "name the profile too, and the executable gives it symbols",
            "%s: this is an ELF executable, not a profile", preparation->named_executable);
    }
    ppu_error_set(err, PPU_FAILED, sources->include.count ? "check -include" : NULL,
                  "found no %sprofile in the sources", has_error ? "usable " : "");
    err->found_nothing = !preparation->source_log->skipped.count && !sources->include.count;
    return PPU_FAILED;
}

ppu_status ppu_prepare(const struct ppu_prepare_options *options, const struct ppu_prepare_job *job,
                       const struct ppu_consumer *consumer, const struct ppu_observer *observer,
                       struct ppu_source_log *source_log, struct ppu_error *err)
{
    PPU_TRY(ppu_prepare_check(options, job->sources, err));
    PPU_AUTO_BUFFER ior_names = {0};
    PPU_AUTO(ppu_finished_list_free) struct ppu_finished_list bases = {0};
    PPU_AUTO(drop_preparation)
    struct ppu_preparation preparation = {.options = options,
                                          .job = job,
                                          .consumer = consumer,
                                          .observer = observer,
                                          .source_log = source_log,
                                          .read = options->read,
                                          .jobs = options->jobs ? options->jobs : ppu_core_count(),
                                          .skip_lock = PTHREAD_MUTEX_INITIALIZER};
    PPU_AUTO(ppu_repeats_sum_up)
    struct ppu_repeats repeats = {.out = &observer->notes, .lock = PTHREAD_MUTEX_INITIALIZER};
    preparation.repeats = &repeats;
    preparation.read.has_no_handler_frames = ppu_is_recording(&preparation);
    if (options->ior_names_file) {
        PPU_TRY(ppu_file_read(options->ior_names_file, LARGEST_NAME_TABLE, &ior_names,
                              observer->cancel, err));
        preparation.read.ior_names = ppu_buffer_bytes(&ior_names);
        PPU_TRY(ppu_read_options_check(&preparation.read, err));
    }
    PPU_TRY(ppu_symbolizer_new(&options->refine.symbolize, &preparation.symbolizer, err));
    preparation.read.binary_finder = (struct ppu_binary_finder){
        ppu_symbolizer_find_binary, ppu_symbolizer_preload, preparation.symbolizer};
    PPU_TRY(prepare_bases(&preparation, &bases, err));
    PPU_TRY(gather_and_finish(&preparation, err));
    return conclude(&preparation, err);
}
