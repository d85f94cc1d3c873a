#include "command/compare.h"

#include "base/file.h"
#include "sink/output.h"

static ppu_status check_flags(const struct ppu_stage_options *options,
                              const struct ppu_compare_options *compare, struct ppu_error *err)
{
    const struct ppu_names *benchmarks = compare->benchmark_sources;
    if (!options->prepare.refine.base.count) {
        return ppu_fail(err, PPU_USAGE, "for example: pprof-upload compare -base main/ pr/",
                        "compare needs -base");
    }
    if (!benchmarks[PPU_BEFORE].count != !benchmarks[PPU_AFTER].count ||
        (compare->ops[PPU_BEFORE] > 0) != (compare->ops[PPU_AFTER] > 0)) {
        return ppu_fail(err, PPU_USAGE, NULL,
                        "-bench needs -base_bench, -ops needs -base_ops, and the reverse");
    }
    if (benchmarks[PPU_AFTER].count && compare->ops[PPU_AFTER] > 0) {
        return ppu_fail(err, PPU_USAGE, NULL, "-bench and -ops cannot be used together");
    }
    PPU_TRY(ppu_prepare_check(&options->prepare, &options->sources, err));
    return options->summary_file ? ppu_summary_append(options->summary_file, PPU_LITERAL(""), err)
                                 : PPU_OK;
}

static ppu_status read_benchmarks(const struct ppu_fetch_options *fetch,
                                  const struct ppu_names *names,
                                  const struct ppu_observer *observer,
                                  struct ppu_benchmarks *benchmarks, struct ppu_error *err)
{
    struct ppu_sources sources = {.names = *names};
    PPU_AUTO(ppu_walk_drop) struct ppu_walk *walk = NULL;
    PPU_TRY(ppu_walk_new(&sources, fetch, (struct ppu_walk_owner){0}, observer, &walk, err));
    for (;;) {
        PPU_AUTO(ppu_source_file_free) struct ppu_source_file input = {0};
        ppu_status status = ppu_walk_next(walk, &input, err);
        if (!input.name) {
            return status != PPU_OK || benchmarks->all.count
                       ? status
                       : ppu_fail(err, PPU_FAILED, "give what `go test -bench` printed",
                                  "found no line such as \"BenchmarkName 100 320 ns/op\"");
        }
        status = status == PPU_OK
                     ? ppu_source_file_read_rest(&input, fetch->max_size, observer->cancel, err)
                     : status;
        status = status == PPU_OK
                     ? ppu_benchmarks_read(benchmarks, ppu_buffer_bytes(&input.data), err)
                     : status;
        PPU_TRY_AT(input.is_no_candidate ? PPU_OK : status, err, "%s", input.name);
    }
}

static ppu_status check_partners(const struct ppu_comparison *comparison, struct ppu_error *err)
{
    size_t paired = 0;
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        const struct ppu_benchmarks *own = &comparison->benchmarks[side];
        for (size_t i = 0; i < own->all.count; i++) {
            if (ppu_benchmark_partner(&own->all.items[i], own, &comparison->benchmarks[!side])) {
                paired++;
            } else {
                ppu_warn_of(comparison->notes, PPU_FLAW_ONE_SIDED,
                            "%s is not compared, since only %s has it", own->all.items[i].name,
                            side == PPU_BEFORE ? "-base_bench" : "-bench");
            }
        }
    }
    return paired || !comparison->benchmarks[PPU_AFTER].all.count
               ? PPU_OK
               : ppu_fail(err, PPU_FAILED, NULL,
                          "-bench and -base_bench have no benchmark in common");
}

static ppu_status read_sides(const struct ppu_stage_options *options,
                             struct ppu_comparison *comparison, struct ppu_report *report,
                             struct ppu_error *err)
{
    for (enum ppu_side side = 0; side < PPU_SIDE_COUNT; side++) {
        const struct ppu_names *names = &comparison->options->benchmark_sources[side];
        PPU_TRY_AT(names->count ? read_benchmarks(&options->prepare.fetch, names, &report->observer,
                                                  &comparison->benchmarks[side], err)
                                : PPU_OK,
                   err, side == PPU_BEFORE ? "-base_bench" : "-bench");
    }
    PPU_TRY(check_partners(comparison, err));
    struct ppu_prepare_options prepare = options->prepare;
    prepare.refine.base = (struct ppu_names){0};
    struct ppu_sources base = options->sources;
    base.names = options->prepare.refine.base;
    base.files_from = NULL;
    struct ppu_prepare_job job = ppu_named_job(options);
    job.sources = &base;
    struct ppu_receiver receiver = ppu_comparison_receiver(comparison, PPU_BEFORE);
    PPU_TRY_AT(ppu_prepare(&prepare, &job, &receiver, &report->observer, &report->intake, err), err,
               "-base");
    job.sources = &options->sources;
    receiver = ppu_comparison_receiver(comparison, PPU_AFTER);
    return ppu_prepare(&prepare, &job, &receiver, &report->observer, &report->intake, err);
}

static ppu_status draw(struct ppu_comparison *comparison, const struct ppu_output_format *format,
                       const char *path, const struct ppu_cancel *cancel, struct ppu_error *err)
{
    PPU_AUTO(ppu_difference_free) struct ppu_difference difference = {0};
    PPU_TRY(ppu_comparison_difference(comparison, &difference, err));
    struct ppu_view view = {.profile = difference.profile,
                            .type = difference.type,
                            .sources = ppu_buffer_text(&difference.words),
                            .cancel = cancel};
    PPU_AUTO_BUFFER bytes = {0};
    PPU_TRY(ppu_output_write(format, &view, &bytes, err));
    return ppu_file_write(path, ppu_buffer_bytes(&bytes), err);
}

ppu_status ppu_compare(const struct ppu_stage_options *options, const char *picture_path,
                       size_t most_listed, struct ppu_comparison *comparison,
                       struct ppu_report *report, struct ppu_error *err)
{
    const struct ppu_output_format *format = NULL;
    PPU_TRY(check_flags(options, comparison->options, err));
    if (picture_path && strcmp(picture_path, "-") == 0) {
        return ppu_fail(err, PPU_USAGE, NULL, "-o needs a file, since stdout has the table");
    }
    PPU_TRY(picture_path ? ppu_output_choose(NULL, picture_path, &format, err) : PPU_OK);
    comparison->notes = &report->observer.notes;
    comparison->keeps_profiles = picture_path != NULL;
    PPU_TRY(read_sides(options, comparison, report, err));
    PPU_TRY(ppu_comparison_judge(comparison, err));
    PPU_TRY(ppu_report_check_strictly(report, options->strict, err));
    report->has_regression = comparison->fails;
    PPU_TRY(format ? draw(comparison, format, picture_path, report->observer.cancel, err) : PPU_OK);
    if (!options->summary_file) {
        return PPU_OK;
    }
    PPU_AUTO_BUFFER text = {0};
    ppu_comparison_write_markdown(comparison, most_listed, &text);
    ppu_report_add_warnings(report, &text);
    PPU_TRY(ppu_buffer_check(&text, err));
    return ppu_summary_append(options->summary_file, ppu_buffer_bytes(&text), err);
}
