/* Runs `merge`. It prepares the sources as an upload would, and writes the one finished profile in
 * an output format. Sources that give several are an error. */
#include "command/merge.h"

/* One source can hold several types, which -type selects from. Several sources must be split. */
static ppu_status check_one_result(const struct ppu_finished_list *results, struct ppu_error *err)
{
    const struct ppu_finished *first = results->items;
    unsigned types = 1u << first->series.type;
    for (const struct ppu_finished *other = first + 1; other < first + results->count; other++) {
        bool same_type = first->series.type == other->series.type;
        types |= 1u << other->series.type;
        if (same_type || first->sources.items[0] != other->sources.items[0]) {
            return ppu_fail(
                err, PPU_FAILED,
                "merge each type into a file of its own; an upload takes them together",
                "cannot merge profiles of different types into one file: %s is %s, and %s is %s",
                first->sources.items[0],
                same_type ? ppu_variant_name(first->series.variant)
                          : ppu_type_name(first->series.type),
                other->sources.items[0],
                same_type ? ppu_variant_name(other->series.variant)
                          : ppu_type_name(other->series.type));
        }
    }
    return results->count == 1
               ? PPU_OK
               : ppu_fail(err, PPU_FAILED, "choose one with -type; an upload takes them together",
                          "cannot merge profiles of different types into one file: %s holds %s",
                          first->sources.items[0], ppu_types_text(types).text);
}

/* Heaps and threads are averaged, so there the numbers of profiles do not matter. */
static bool has_unequal_sums(const struct ppu_finished *finished,
                             const struct ppu_refine_options *refine)
{
    return refine->diff_base.count && !refine->normalize && !finished->has_counters &&
           !ppu_type_is_level(finished->series.type) &&
           finished->base_count != finished->sources.count;
}

/* A difference names both of its sides, and says how many profiles each has. */
static ppu_status name_sources(struct ppu_buffer *out, const struct ppu_finished *finished,
                               const struct ppu_refine_options *refine, struct ppu_error *err)
{
    const struct ppu_names *base = refine->diff_base.count ? &refine->diff_base : &refine->base;
    struct ppu_source_names base_names = {.items = (const char **)base->items,
                                          .count = base->count};
    ppu_buffer_puts(out, ppu_sources_text(&finished->sources).text);
    if (refine->diff_base.count) {
        ppu_buffer_printf(out, " (after) against %s (before)", ppu_sources_text(&base_names).text);
    } else if (refine->base.count) {
        ppu_buffer_printf(out, " minus %s", ppu_sources_text(&base_names).text);
    }
    if (finished->base_count && finished->sources.count + finished->base_count > 2) {
        ppu_buffer_printf(out, ": %zu profile(s) against %zu", finished->sources.count,
                          finished->base_count);
    }
    if (has_unequal_sums(finished, refine)) {
        ppu_buffer_puts(out, ", each side added up");
    }
    return ppu_buffer_check(out, err);
}

ppu_status ppu_merge_sources(const struct ppu_stage_options *options,
                             const struct ppu_output_format *format, struct ppu_report *report,
                             struct ppu_buffer *out, struct ppu_error *err)
{
    PPU_AUTO(ppu_finished_list_free) struct ppu_finished_list results = {0};
    struct ppu_prepare_job job = ppu_named_job(options);
    struct ppu_consumer consumer = {.context = &results, .commit = ppu_finished_list_add};
    PPU_TRY(ppu_prepare(&options->prepare, &job, &consumer, &report->observer, &report->source_log,
                        err));
    PPU_TRY(check_one_result(&results, err));
    const struct ppu_finished *finished = results.items;
    PPU_TRY(ppu_report_check_strictly(report, options->strict, err));
    PPU_AUTO_BUFFER sources = {0};
    PPU_TRY(name_sources(&sources, finished, &options->prepare.refine, err));
    if (has_unequal_sums(finished, &options->prepare.refine)) {
        ppu_note(&report->observer.notes,
                 "this compares the sum of %zu profile(s) with that of %zu; for the change in one "
                 "run, use `compare -base BEFORE AFTER -o FILE`",
                 finished->sources.count, finished->base_count);
    }
    enum ppu_type type = finished->series.type;
    struct ppu_view view = {.profile = finished->profile,
                            .column = finished->column,
                            .type = type ? ppu_type_name(type) : NULL,
                            .sources = ppu_buffer_text(&sources),
                            .cancel = report->observer.cancel,
                            .jobs = finished->jobs};
    return ppu_output_write(format, &view, out, err);
}
