#include "base/file.h"
#include "base/ordered.h"
#include "pipeline/stages.h"

enum { LARGEST_NAME_TABLE = 16 * 1024 * 1024 };

static void drop_run(struct ppu_run *run)
{
    ppu_repeats_sum_up(&run->repeats);
    ppu_symbolizer_free(run->symbolizer);
    ppu_sums_free(&run->bases);
    ppu_spool_free(&run->parking);
    free(run->parked.items);
}

static ppu_status gather_bases(struct ppu_run *run, struct ppu_error *err)
{
    const struct ppu_options *options = run->options;
    struct ppu_sources sources = {.names =
                                      options->base.count ? options->base : options->diff_base};
    const char *flag = options->base.count ? "-base" : "-diff_base";
    if (sources.names.count == 0) {
        return PPU_OK;
    }
    PPU_AUTO(ppu_walk_drop) struct ppu_walk *walk = NULL;
    PPU_TRY_AT(ppu_gather(run, &sources, &run->bases, &walk, err), err, "%s", flag);
    return run->bases.count ? PPU_OK
                            : ppu_fail(err, PPU_FAILED, NULL, "%s: found no profile", flag);
}

static ppu_status finish_sum(struct ppu_run *run, struct ppu_sum *sum, struct ppu_error *err)
{
    if (!run->aggregate && sum->merge.input_count > 1 && ppu_type_is_snapshot(sum->head.type)) {
        ppu_note(&run->observer->notes,
                 "summed %zu %s snapshots, so the result shows more than there ever was at once; "
                 "-aggregate=mean, last or peak avoids that",
                 sum->merge.input_count, ppu_type_name(sum->head.type));
    }
    struct ppu_sources_text name = ppu_sources_text(&sum->head.sources);
    PPU_AUTO(ppu_result_free) struct ppu_result result = {0};
    PPU_AUTO(ppu_results_free) struct ppu_results finished = {0};
    PPU_TRY(ppu_sum_take(sum, run->aggregate == PPU_AGGREGATE_MEAN, &result, err));
    if (ppu_refine(run, &result, &finished, err) != PPU_OK) {
        return ppu_run_skip(run, name.text, err);
    }
    return ppu_run_commit(run, &finished, err);
}

static ppu_status conclude(const struct ppu_run *run, struct ppu_error *err)
{
    const struct ppu_report *report = run->report;
    size_t passed_over = 0;
    for (size_t i = 0; i < report->skipped.count; i++) {
        passed_over += !report->skipped.items[i].is_error;
    }
    if (passed_over) {
        ppu_note(&run->observer->notes, "skipped %zu file(s) that are not profiles", passed_over);
    }
    if (run->committed) {
        return PPU_OK;
    }
    const struct ppu_names *names = &run->options->sources.names;
    if (names->count == 1 && ppu_path_is_executable(names->items[0])) {
        return ppu_fail(err, PPU_NOT_PROFILE,
                        "name the profile too, and the executable gives it symbols",
                        "%s: this is an ELF executable, not a profile", names->items[0]);
    }
    return ppu_fail(err, PPU_FAILED, run->options->sources.include.count ? "check -include" : NULL,
                    "found no %sprofile in the sources",
                    passed_over < report->skipped.count ? "usable " : "");
}

ppu_status ppu_prepare(const struct ppu_options *options, const struct ppu_consumer *consumer,
                       const struct ppu_observer *observer, struct ppu_report *report,
                       struct ppu_error *err)
{
    PPU_TRY(ppu_options_check(options, err));
    PPU_AUTO_BUFFER ior_names = {0};
    PPU_AUTO(ppu_walk_drop) struct ppu_walk *walk = NULL;
    struct ppu_symbolize_options symbolize = options->symbolize;
    symbolize.access = &options->access;
    PPU_AUTO(drop_run)
    struct ppu_run run = {.options = options,
                          .consumer = consumer,
                          .observer = observer,
                          .report = report,
                          .read = options->read,
                          .forced_type = ppu_options_type(options),
                          .aggregate = ppu_options_aggregate(options),
                          .jobs = options->jobs ? options->jobs : ppu_core_count(),
                          .repeats = PPU_REPEATS_INIT(&observer->notes)};
    if (options->ior_names_file) {
        PPU_TRY(ppu_file_read(options->ior_names_file, LARGEST_NAME_TABLE, &ior_names,
                              observer->cancel, err));
        run.read.ior_names = ppu_buffer_bytes(&ior_names);
        PPU_TRY(ppu_read_options_check(&run.read, err));
    }
    PPU_TRY(ppu_symbolizer_new(&symbolize, &run.symbolizer, err));
    run.read.binary_finder = (struct ppu_binary_finder){ppu_symbolizer_find_binary, run.symbolizer};
    PPU_TRY(gather_bases(&run, err));
    PPU_AUTO(ppu_sums_free) struct ppu_sums sums = {0};
    bool adds_up_at_once = options->merge && !ppu_run_sorts_by_time(&run);
    PPU_TRY(ppu_gather(&run, &options->sources, adds_up_at_once ? &sums : NULL, &walk, err));
    for (size_t i = 0; i < sums.count; i++) {
        PPU_TRY(finish_sum(&run, &sums.items[i], err));
    }
    PPU_TRY(ppu_finish_parked(&run, err));
    return conclude(&run, err);
}
