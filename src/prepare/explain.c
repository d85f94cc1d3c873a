/* Says in one note how a result came from its inputs, where that is not a plain sum. */
#include "prepare/preparation.h"

struct tally {
    size_t snapshots;
    size_t steps;
    size_t whole_lives;
    const struct ppu_input *baseline;
    struct ppu_map with_levels; /* These two maps are sets of processes. */
    struct ppu_map with_growth;
};

static void drop_tally(struct tally *tally)
{
    ppu_map_free(&tally->with_levels);
    ppu_map_free(&tally->with_growth);
}

static bool count_contribution(struct tally *tally, const struct ppu_contribution *contribution)
{
    const struct ppu_input *input = contribution->input;
    if (contribution->columns & PPU_LEVELS) {
        tally->snapshots++;
        return ppu_map_put(&tally->with_levels,
                           input->process ? input->process : ppu_evidence_key(&input->evidence), 1);
    }
    tally->whole_lives += contribution->columns && input->is_counter && !contribution->previous;
    if (contribution->previous) {
        tally->steps++;
        tally->baseline = contribution->previous;
        return ppu_map_put(&tally->with_growth, input->process, 1);
    }
    return true;
}

static void add_processes(struct ppu_buffer *out, const char *before, size_t count)
{
    ppu_buffer_printf(out, "%s%zu process%s", before, count, count == 1 ? "" : "es");
}

static void tell_of_levels(const struct tally *tally, const struct ppu_combiner *combiner,
                           struct ppu_buffer *out)
{
    enum ppu_aggregate aggregate = combiner->aggregate;
    size_t programs = combiner->programs.count;
    ppu_buffer_printf(out, "%s of %zu snapshots",
                      aggregate == PPU_AGGREGATE_SUM || programs == tally->snapshots ? "sum"
                      : aggregate == PPU_AGGREGATE_LAST                              ? "last"
                      : aggregate == PPU_AGGREGATE_PEAK                              ? "peak"
                                                                                     : "mean",
                      tally->snapshots);
    if (programs > 1) {
        ppu_buffer_printf(out, " of %zu programs%s", programs,
                          programs < tally->snapshots ? ", each by itself and then added up" : "");
    } else if (tally->with_levels.index.count > 1) {
        add_processes(out, " of ", tally->with_levels.index.count);
    }
}

static void tell_of_growth(const struct tally *tally, const struct ppu_profile *result,
                           struct ppu_buffer *out)
{
    if (tally->steps == 1) {
        ppu_buffer_printf(out, "growth since %s", tally->baseline->name);
    } else {
        add_processes(out, "growth of ", tally->with_growth.index.count);
        ppu_buffer_printf(out, " over %zu intervals", tally->steps);
    }
    if (result->duration_nanos) {
        ppu_buffer_printf(out, " (%s)", ppu_amount_text(result->duration_nanos, "ns").text);
    }
    if (tally->whole_lives) {
        add_processes(out, ", plus the whole life of ", tally->whole_lives);
        ppu_buffer_puts(out, " with one snapshot");
    }
}

ppu_status ppu_explain(const struct ppu_contributions *group, const struct ppu_combiner *combiner,
                       const struct ppu_profile *result, const struct ppu_notes *notes,
                       struct ppu_error *err)
{
    PPU_AUTO(drop_tally) struct tally tally = {0};
    size_t duplicates = 0;
    for (size_t i = 0; i < group->count; i++) {
        if (!count_contribution(&tally, &group->items[i])) {
            return ppu_out_of_memory(err);
        }
        const struct ppu_input *input = group->items[i].input;
        duplicates +=
            !input->columns && !input->is_only_id && (!i || group->items[i - 1].input != input);
    }
    PPU_AUTO_BUFFER text = {0};
    enum ppu_type type = group->items[0].key.series.type;
    if (tally.snapshots > 1) {
        ppu_buffer_printf(&text, "%s is the ", ppu_type_name(type));
        tell_of_levels(&tally, combiner, &text);
    }
    enum ppu_variant variant = group->items[0].key.series.variant;
    if (tally.steps && result->samples.count) {
        ppu_buffer_printf(&text, "%s%s%s%s the ", text.size ? "; " : "", ppu_variant_name(variant),
                          variant ? " " : "",
                          type == PPU_TYPE_CONTENTION ? "CONTENTION is" : "the allocations are");
        tell_of_growth(&tally, result, &text);
    }
    if (duplicates) {
        ppu_buffer_printf(&text, "%s%zu input(s) repeat a snapshot in another form, and count once",
                          text.size ? "; " : "", duplicates);
    }
    if (text.size) {
        ppu_note(notes, "%s", ppu_buffer_text(&text));
    }
    return ppu_buffer_check(&text, err);
}
