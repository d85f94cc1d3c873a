/* Gets the two sides from stored files or by -against, has them judged, and writes the picture and
 * the summary. Every flag is checked before any input is read or any command is run. */
#include "command/compare.h"

#include "base/file.h"
#include "sink/output.h"

#include <errno.h>
#include <unistd.h>

static ppu_status check_sides(const struct ppu_compare_job *job, struct ppu_error *err)
{
    const struct ppu_against_options *against = job->against;
    const struct ppu_stage_options *options = job->options;
    bool has_base = options->prepare.refine.base.count;
    bool has_results = job->compare->benchmark_sources[PPU_BEFORE].count;
    if (against->ref && (has_base || has_results || options->sources.files_from)) {
        return ppu_fail(err, PPU_USAGE, NULL,
                        "-against records both sides itself, so it takes no -base or -bench");
    }
    if (against->ref) {
        return job->run->command.count
                   ? PPU_OK
                   : ppu_fail(err, PPU_USAGE, "as in: compare -against main -- ./bench",
                              "-against needs a command to run");
    }
    if (against->build || against->uploads) {
        return ppu_fail(err, PPU_USAGE, NULL, "-build and -upload need -against");
    }
    /* The harness's results can be compared without profiles. */
    return has_base || (has_results && !options->sources.names.count)
               ? PPU_OK
               : ppu_fail(err, PPU_USAGE, "for example: pprof-upload compare -base main/ pr/",
                          "compare needs -base or -against");
}

static ppu_status check_flags(const struct ppu_stage_options *options,
                              const struct ppu_compare_options *compare, struct ppu_error *err)
{
    const struct ppu_names *benchmarks = compare->benchmark_sources;
    if (!benchmarks[PPU_BEFORE].count != !benchmarks[PPU_AFTER].count ||
        (compare->ops[PPU_BEFORE] > 0) != (compare->ops[PPU_AFTER] > 0)) {
        return ppu_fail(err, PPU_USAGE, NULL,
                        "-bench needs -base_bench, -ops needs -base_ops, and the reverse");
    }
    if (benchmarks[PPU_AFTER].count && compare->ops[PPU_AFTER] > 0) {
        return ppu_fail(err, PPU_USAGE, NULL, "-bench and -ops cannot be used together");
    }
    PPU_TRY(ppu_prepare_check(&options->prepare, &options->sources, err));
    return ppu_summary_append(options->summary_file, PPU_LITERAL(""), err);
}

static ppu_status read_benchmarks(const struct ppu_fetch_options *fetch,
                                  const struct ppu_names *names,
                                  const struct ppu_observer *observer,
                                  struct ppu_benchmarks *benchmarks, struct ppu_error *err)
{
    struct ppu_sources sources = {.names = *names};
    PPU_AUTO(ppu_walk_drop) struct ppu_walk *walk = NULL;
    PPU_TRY(ppu_walk_new(&sources, fetch, (struct ppu_walk_owner){0}, observer, &walk, err));
    PPU_AUTO(ppu_results_free) struct ppu_results results = {0};
    for (;;) {
        PPU_AUTO(ppu_source_file_free) struct ppu_source_file file = {0};
        ppu_status status = ppu_walk_next(walk, &file, err);
        if (!file.name) {
            PPU_TRY(status);
            break;
        }
        if (status == PPU_OK) {
            status = ppu_source_file_read_rest(&file, fetch->max_size, observer->cancel, err);
        }
        if (status == PPU_OK) {
            status = ppu_results_read(&results, file.name, ppu_buffer_bytes(&file.data), err);
        }
        if (!file.is_no_candidate) {
            PPU_TRY_AT(status, err, "%s", file.name);
        }
    }
    if (results.is_incomplete) {
        return ppu_fail(err, PPU_FAILED, PPU_FEW_DIGITS_HINT, PPU_FEW_DIGITS);
    }
    if (!results.all.count) {
        return ppu_fail(err, PPU_FAILED,
                        "give what `go test -bench` or JMH printed, criterion's folder, or the "
                        "JSON of Google Benchmark, pytest-benchmark, vitest or JMH",
                        "found no benchmark results");
    }
    return ppu_benchmarks_add(benchmarks, &results, false, err);
}

/* The Action of release 1.1.0 kept Go's output beside the profiles. Most bases have none. */
static void read_results_beside_base(const struct ppu_stage_options *options,
                                     struct ppu_comparison *comparison,
                                     const struct ppu_cancel *cancel)
{
    const struct ppu_names *base = &options->prepare.refine.base;
    struct ppu_bytes folder = ppu_bytes_of(base->items[0]);
    folder.size -= ppu_bytes_ends(folder, "/");
    PPU_AUTO_FREE char *path = ppu_format("%.*s/output.txt", (int)folder.size, folder.data);
    if (path && base->count == 1 && (ppu_bytes_starts(folder, "gs://") || ppu_file_exists(path))) {
        (void)!read_benchmarks(&options->prepare.fetch, &(struct ppu_names){&path, 1, 1},
                               &(struct ppu_observer){.cancel = cancel}, &comparison->beside_base,
                               &(struct ppu_error){0});
    }
}

/* A base that cannot be reached or read is still an error, or the gate would be open for good. */
static bool is_not_stored_yet(const struct ppu_names *base, const struct ppu_error *failure)
{
    const char *name = base->items[0];
    bool is_missing_file = failure->status == PPU_IO && !strstr(name, "://") &&
                           access(name, F_OK) != 0 && errno == ENOENT;
    return base->count == 1 && (failure->found_nothing || is_missing_file);
}

static ppu_status read_sides(const struct ppu_stage_options *options,
                             struct ppu_comparison *comparison, struct ppu_report *report,
                             struct ppu_error *err)
{
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        const struct ppu_names *names = &comparison->options->benchmark_sources[side];
        if (names->count) {
            PPU_TRY_AT(read_benchmarks(&options->prepare.fetch, names, &report->observer,
                                       &comparison->benchmarks[side], err),
                       err, side == PPU_BEFORE ? "-base_bench" : "-bench");
        }
    }
    comparison->has_given_results = comparison->benchmarks[PPU_AFTER].all.count > 0;
    if (!options->prepare.refine.base.count) {
        return ppu_comparison_add_empty_dataset(comparison, err);
    }
    if (!comparison->has_given_results) {
        read_results_beside_base(options, comparison, report->observer.cancel);
    }
    struct ppu_prepare_options prepare = options->prepare;
    prepare.refine.base = (struct ppu_names){0};
    struct ppu_sources base = options->sources;
    base.names = options->prepare.refine.base;
    base.files_from = NULL;
    struct ppu_prepare_job job = ppu_named_job(options);
    job.sources = &base;
    struct ppu_consumer consumer = ppu_comparison_consumer(comparison, PPU_BEFORE);
    ppu_status status =
        ppu_prepare(&prepare, &job, &consumer, &report->observer, &report->source_log, err);
    if (status != PPU_OK && comparison->options->allows_no_base &&
        is_not_stored_yet(&base.names, err)) {
        ppu_note(comparison->notes, "nothing is compared, since %s has no profiles yet",
                 base.names.items[0]);
        comparison->lacks_base = true;
        comparison->titles[PPU_BEFORE] = base.names.items[0];
        comparison->titles[PPU_AFTER] = "this change";
        return PPU_OK;
    }
    PPU_TRY_AT(status, err, "-base");
    job.sources = &options->sources;
    consumer = ppu_comparison_consumer(comparison, PPU_AFTER);
    return ppu_prepare(&prepare, &job, &consumer, &report->observer, &report->source_log, err);
}

static ppu_status draw(struct ppu_comparison *comparison, const struct ppu_output_format *format,
                       const struct ppu_compare_job *job, const struct ppu_cancel *cancel,
                       struct ppu_error *err)
{
    PPU_AUTO(ppu_difference_free) struct ppu_difference difference = {0};
    bool is_page = format->write == ppu_render_page;
    if (is_page) {
        PPU_TRY(ppu_comparison_page(comparison, job->most_listed, &difference, err));
    } else {
        PPU_TRY(ppu_comparison_difference(comparison, &difference, err));
    }
    struct ppu_view view = {.profile = difference.profile,
                            .type = difference.type,
                            .sources = ppu_buffer_text(&difference.words),
                            .verdict = is_page ? ppu_buffer_text(&difference.verdict) : NULL,
                            .cancel = cancel};
    PPU_AUTO_BUFFER bytes = {0};
    PPU_TRY(ppu_output_write(format, &view, &bytes, err));
    return ppu_file_write(job->picture_path, ppu_buffer_bytes(&bytes), err);
}

ppu_status ppu_compare(const struct ppu_compare_job *job, struct ppu_comparison *comparison,
                       struct ppu_report *report, struct ppu_error *upload_failure,
                       struct ppu_error *err)
{
    const struct ppu_stage_options *options = job->options;
    const char *picture_path = job->picture_path;
    const struct ppu_output_format *format = NULL;
    comparison->options = job->compare;
    PPU_TRY(check_sides(job, err));
    PPU_TRY(check_flags(options, comparison->options, err));
    if (picture_path && strcmp(picture_path, "-") == 0) {
        return ppu_fail(err, PPU_USAGE, NULL, "-o needs a file, since stdout has the table");
    }
    if (picture_path) {
        PPU_TRY(ppu_output_choose(NULL, picture_path, &format, err));
    }
    comparison->notes = &report->observer.notes;
    comparison->keeps_profiles = picture_path != NULL;
    comparison->is_filtered = ppu_filter_drops_samples(&options->prepare.refine.filter);
    if (job->against->ref) {
        PPU_TRY(ppu_run_against(job, comparison, report, upload_failure, err));
    } else {
        PPU_TRY(read_sides(options, comparison, report, err));
    }
    if (comparison->lacks_base) {
        comparison->verdict = job->compare->fail_over < 0 ? PPU_NO_VERDICT : PPU_PASS;
    } else {
        PPU_TRY(ppu_comparison_judge(comparison, err));
    }
    PPU_TRY(ppu_report_check_strictly(report, options->strict, err));
    report->has_not_passed = comparison->verdict > PPU_PASS;
    if (format && comparison->tables.count) {
        PPU_TRY(draw(comparison, format, job, report->observer.cancel, err));
    }
    if (!options->summary_file) {
        return PPU_OK;
    }
    PPU_AUTO_BUFFER text = {0};
    ppu_comparison_write_markdown(comparison, job->most_listed, &text);
    ppu_report_add_warnings(report, &text);
    PPU_TRY(ppu_buffer_check(&text, err));
    return ppu_summary_append(options->summary_file, ppu_buffer_bytes(&text), err);
}
