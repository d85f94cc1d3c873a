#include "base/file.h"
#include "base/ordered.h"
#include "prepare/preparation.h"

enum { LARGEST_NAME_TABLE = 16 * 1024 * 1024 };

static size_t count_stdin(const struct ppu_names *names)
{
    size_t count = 0;
    for (size_t i = 0; i < names->count; i++) {
        count += strcmp(names->items[i], "-") == 0;
    }
    return count;
}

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
    if (count_stdin(&sources->names) + count_stdin(&refine->base) +
            count_stdin(&refine->diff_base) + ppu_bytes_is(ppu_bytes_of(sources->files_from), "-") >
        1) {
        return ppu_fail(err, PPU_USAGE, NULL, "stdin (-) can be read only once");
    }
    PPU_TRY(ppu_read_options_check(&options->read, err));
    return ppu_filter_check(&refine->filter, err);
}

static void drop_preparation(struct ppu_preparation *preparation)
{
    ppu_repeats_sum_up(&preparation->repeats);
    ppu_symbolizer_free(preparation->symbolizer);
    ppu_sums_free(&preparation->bases);
    ppu_spool_free(&preparation->parking);
    free(preparation->parked.items);
    ppu_map_free(&preparation->skipped_windows);
}

static ppu_status gather_bases(struct ppu_preparation *preparation, struct ppu_error *err)
{
    const struct ppu_refine_options *refine = &preparation->options->refine;
    struct ppu_sources sources = {.names = refine->base.count ? refine->base : refine->diff_base};
    const char *flag = refine->base.count ? "-base" : "-diff_base";
    if (sources.names.count == 0) {
        return PPU_OK;
    }
    PPU_AUTO(ppu_walk_drop) struct ppu_walk *walk = NULL;
    PPU_TRY_AT(ppu_gather(preparation, &sources, &preparation->bases, &walk, err), err, "%s", flag);
    return preparation->bases.count ? PPU_OK
                                    : ppu_fail(err, PPU_FAILED, NULL, "%s: found no profile", flag);
}

static ppu_status finish_sum(struct ppu_preparation *preparation, struct ppu_sum *sum,
                             bool has_plain_heap, struct ppu_error *err)
{
    struct ppu_named_notes named;
    const struct ppu_notes *notes = ppu_named_notes(&named, &preparation->repeats, NULL);
    enum ppu_aggregate aggregate = preparation->options->merging.aggregate;
    size_t input_count = sum->merge.input_count;
    struct ppu_sources_text name = ppu_sources_text(&sum->head.sources);
    PPU_AUTO(ppu_finished_free) struct ppu_finished merged = {0};
    PPU_AUTO(ppu_finished_list_free) struct ppu_finished_list finished = {0};
    PPU_TRY(ppu_sum_take(sum, aggregate == PPU_AGGREGATE_MEAN, &merged, err));
    merged.jobs = preparation->jobs;
    /* Go's heap and allocs profiles hold the same four columns, so each gives only its own half. */
    if (merged.gives_allocations && has_plain_heap && ppu_become_allocations(&merged)) {
        ppu_note(notes,
                 "took only HEAP_ALLOC from %s, since other heap profiles tell what is in use",
                 name.text);
    }
    if (!aggregate && input_count > 1 && ppu_type_is_level(merged.series.type)) {
        ppu_note(notes,
                 "summed %zu %s snapshots, so the result shows more than there ever was at once; "
                 "-aggregate=mean, last or peak avoids that",
                 input_count, ppu_type_name(merged.series.type));
    }
    if (ppu_refine(preparation, &merged, &finished, err) != PPU_OK) {
        return ppu_skip_failed(preparation, name.text, err);
    }
    return ppu_commit(preparation, &finished, err);
}

static ppu_status finish_sums(struct ppu_preparation *preparation, struct ppu_sums *sums,
                              struct ppu_error *err)
{
    struct ppu_map *facts_by_series = &preparation->skipped_windows;
    bool can_top_up = ppu_can_top_up(preparation, preparation->options->merging.aggregate);
    for (size_t i = 0; i < sums->count; i++) {
        const struct ppu_finished *head = &sums->items[i]->head;
        uint64_t key = ppu_window_key(preparation, &head->series, 0);
        uint32_t facts = 0;
        ppu_map_get(facts_by_series, key, &facts);
        facts |= (head->gives_allocations ? 0 : PPU_HAS_PLAIN_HEAP) |
                 (head->earlier_delivery ? PPU_HAS_DELIVERY : 0);
        PPU_TRY(ppu_map_put(facts_by_series, key, facts) ? PPU_OK : ppu_out_of_memory(err));
    }
    for (size_t i = 0; i < sums->count; i++) {
        const struct ppu_finished *head = &sums->items[i]->head;
        uint32_t facts = 0;
        ppu_map_get(facts_by_series, ppu_window_key(preparation, &head->series, 0), &facts);
        if (head->earlier_delivery || can_top_up || !(facts & PPU_HAS_DELIVERY)) {
            PPU_TRY(finish_sum(preparation, sums->items[i], facts & PPU_HAS_PLAIN_HEAP, err));
            continue;
        }
        for (size_t j = 0; j < head->sources.count; j++) {
            PPU_TRY(ppu_skip_latecomer(preparation, head->sources.items[j], err));
        }
    }
    return PPU_OK;
}

static ppu_status conclude(const struct ppu_preparation *preparation, const struct ppu_walk *walk,
                           struct ppu_error *err)
{
    const struct ppu_sources *sources = preparation->job->sources;
    if (preparation->passed_over) {
        ppu_note(&preparation->observer->notes, "skipped %zu file(s) that are not profiles",
                 preparation->passed_over);
    }
    if (preparation->committed) {
        return PPU_OK;
    }
    if (ppu_walk_left_any(walk)) {
        ppu_note(&preparation->observer->notes, "no profile is in this shard's share");
        return PPU_OK;
    }
    if (sources->names.count == 1 && preparation->named_executable) {
        return ppu_fail(
            err, PPU_NOT_PROFILE, "name the profile too, and the executable gives it symbols",
            "%s: this is an ELF executable, not a profile", preparation->named_executable);
    }
    return ppu_fail(err, PPU_FAILED, sources->include.count ? "check -include" : NULL,
                    "found no %sprofile in the sources",
                    preparation->passed_over < preparation->intake->skipped.count ? "usable " : "");
}

ppu_status ppu_prepare(const struct ppu_prepare_options *options, const struct ppu_prepare_job *job,
                       const struct ppu_receiver *receiver, const struct ppu_observer *observer,
                       struct ppu_intake *intake, struct ppu_error *err)
{
    PPU_TRY(ppu_prepare_check(options, job->sources, err));
    PPU_AUTO_BUFFER ior_names = {0};
    PPU_AUTO(ppu_walk_drop) struct ppu_walk *walk = NULL;
    PPU_AUTO(drop_preparation)
    struct ppu_preparation preparation = {.options = options,
                                          .job = job,
                                          .receiver = receiver,
                                          .observer = observer,
                                          .intake = intake,
                                          .read = options->read,
                                          .jobs = options->jobs ? options->jobs : ppu_core_count(),
                                          .repeats = PPU_REPEATS_INIT(&observer->notes)};
    preparation.read.type = job->type;
    preparation.read.has_no_handler_frames = job->capture.duration_nanos != 0;
    if (options->ior_names_file) {
        PPU_TRY(ppu_file_read(options->ior_names_file, LARGEST_NAME_TABLE, &ior_names,
                              observer->cancel, err));
        preparation.read.ior_names = ppu_buffer_bytes(&ior_names);
        PPU_TRY(ppu_read_options_check(&preparation.read, err));
    }
    PPU_TRY(ppu_symbolizer_new(&options->refine.symbolize, &preparation.symbolizer, err));
    preparation.read.binary_finder =
        (struct ppu_binary_finder){ppu_symbolizer_find_binary, preparation.symbolizer};
    PPU_TRY(gather_bases(&preparation, err));
    PPU_AUTO(ppu_sums_free) struct ppu_sums sums = {0};
    bool adds_up_at_once = options->merging.merges && !ppu_merging_sorts_by_time(&options->merging);
    PPU_TRY(ppu_gather(&preparation, job->sources, adds_up_at_once ? &sums : NULL, &walk, err));
    PPU_TRY(finish_sums(&preparation, &sums, err));
    PPU_TRY(ppu_finish_parked(&preparation, err));
    return conclude(&preparation, walk, err);
}
