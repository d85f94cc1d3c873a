/* Reads one input, and settles the type and columns of each profile in it. */
#include "pipeline/stages.h"

void ppu_profile_set_source_url(struct ppu_profile *profile, const char *url)
{
    if (profile->mappings.count == 1) {
        uint32_t made_up = ppu_profile_add_mapping(profile, (struct ppu_mapping){0});
        for (size_t i = 1; i < profile->locations.count; i++) {
            profile->locations.items[i].mapping = made_up;
        }
        ppu_profile_forget_indexes(profile);
    }
    uint32_t source_url = ppu_profile_cstring(profile, url);
    for (size_t i = 1; i < profile->mappings.count; i++) {
        profile->mappings.items[i].source_url = source_url;
    }
}

/* These formats give a weight's unit, but not its meaning. */
static bool has_plain_weights(const struct ppu_result *result)
{
    return strcmp(result->format, "folded") == 0 || strcmp(result->format, "speedscope") == 0;
}

static void name_weights_for_type(struct ppu_result *result)
{
    static const struct {
        enum ppu_type type;
        enum ppu_dimension dimension;
        const char *name;
    } names[] = {{PPU_TYPE_CPU, PPU_UNIT_TIME, "cpu"},
                 {PPU_TYPE_WALL, PPU_UNIT_TIME, "wall"},
                 {PPU_TYPE_CONTENTION, PPU_UNIT_TIME, "delay"},
                 {PPU_TYPE_HEAP_ALLOC, PPU_UNIT_SIZE, "alloc_space"}};
    struct ppu_profile *profile = result->profile;
    size_t last = profile->column_count - 1;
    enum ppu_dimension dimension = ppu_unit_parse(ppu_column_unit(profile, last)).dimension;
    for (size_t i = 0; i < PPU_COUNT(names); i++) {
        if (names[i].type == result->type && names[i].dimension == dimension) {
            profile->columns[last].name = ppu_profile_cstring(profile, names[i].name);
            profile->period_type.name = profile->period_type.name ? profile->columns[last].name : 0;
            result->guess = (struct ppu_guess){result->type, PPU_GUESS_ASSUMED, last};
        }
    }
}

static ppu_status keep_allocations(struct ppu_result *result, const struct ppu_notes *notes,
                                   struct ppu_error *err)
{
    struct ppu_profile *profile = result->profile;
    size_t columns_before = profile->column_count;
    if (ppu_type_keep_alloc_columns(profile)) {
        if (profile->column_count < columns_before) {
            ppu_note(notes, "kept only the alloc columns for HEAP_ALLOC: %s",
                     ppu_columns_text(profile).text);
        }
        return PPU_OK;
    }
    /* Where nothing says what the weights count, the user's word stands. */
    if (result->guess.type == PPU_TYPE_UNKNOWN || has_plain_weights(result)) {
        return PPU_OK;
    }
    return ppu_fail(err, PPU_BAD_PROFILE, "leave -type out, or use -type=heap",
                    "-type=heap_alloc needs alloc columns, but it has %s",
                    ppu_columns_text(profile).text);
}

static ppu_status settle_type(struct ppu_run *run, struct ppu_result *result,
                              const struct ppu_notes *notes, struct ppu_error *err)
{
    struct ppu_profile *profile = result->profile;
    result->guess = ppu_type_guess(profile);
    result->type = run->forced_type ? run->forced_type : result->guess.type;
    if (!result->type && !run->consumer->accepts_unknown_type) {
        return ppu_fail(err, PPU_BAD_PROFILE,
                        "name the type with -type: cpu, wall, heap, heap_alloc, peak_heap, threads "
                        "or contention",
                        "cannot guess the profile type from its columns: %s",
                        ppu_columns_text(profile).text);
    }
    if (!run->forced_type && result->guess.reason == PPU_GUESS_ASSUMED) {
        ppu_note(notes, "assumed the type CPU for a lone samples column; -type says otherwise");
    }
    if (run->forced_type && has_plain_weights(result)) {
        name_weights_for_type(result);
    }
    if (run->forced_type == PPU_TYPE_HEAP_ALLOC) {
        PPU_TRY(keep_allocations(result, notes, err));
    }
    ppu_type_add_time_column(profile, result->type, notes);
    profile->declared_type = result->type;
    result->variant = ppu_variant_guess(profile, result->type);
    return ppu_profile_check(profile, err);
}

static ppu_status describe(struct ppu_run *run, const struct ppu_input *input,
                           struct ppu_result *result, const struct ppu_notes *notes,
                           struct ppu_error *err)
{
    struct ppu_profile *profile = result->profile;
    profile->file_time_nanos = input->file_time_nanos;
    profile->variant = input->variant ? input->variant : profile->variant;
    if (input->url) {
        ppu_profile_set_source_url(profile, input->url);
    }
    if (profile->time_nanos == 0 && (run->options->keep_time || run->options->merge_window)) {
        if (input->file_time_nanos == 0) {
            return ppu_fail(err, PPU_BAD_PROFILE, "save it to a file first, whose time then counts",
                            "the profile has no time of its own");
        }
        profile->time_nanos = input->file_time_nanos;
        ppu_note(notes, "the profile has no time; took its file's, %s",
                 ppu_time_text(profile->time_nanos).text);
    }
    return settle_type(run, result, notes, err);
}

/* Appended profiles of one type count as one input, unless their own times matter. */
static ppu_status merge_by_type(struct ppu_results *results, bool mean,
                                const struct ppu_notes *notes, struct ppu_error *err)
{
    PPU_AUTO(ppu_sums_free) struct ppu_sums sums = {0};
    for (size_t i = 0; i < results->count; i++) {
        PPU_TRY(ppu_sums_add(&sums, &results->items[i], notes, err));
    }
    PPU_TRY(ppu_sums_settle(&sums, notes, err));
    ppu_results_free(results);
    for (size_t i = 0; i < sums.count; i++) {
        PPU_AUTO(ppu_result_free) struct ppu_result merged = {0};
        PPU_TRY(ppu_sum_take(&sums.items[i], mean, &merged, err));
        PPU_TRY(ppu_results_add(results, &merged, err));
    }
    return PPU_OK;
}

ppu_status ppu_classify(struct ppu_run *run, struct ppu_input *input, const char *name,
                        size_t order, struct ppu_results *results, struct ppu_error *err)
{
    struct ppu_named_notes named;
    const struct ppu_notes *notes = ppu_named_notes(&named, &run->repeats, name);
    struct ppu_digest digest = {{0}};
    if (run->options->journal) {
        PPU_TRY(ppu_digest_extend(&digest, ppu_buffer_bytes(&input->data), err));
    }
    PPU_AUTO(ppu_loaded_free) struct ppu_loaded loaded = {0};
    PPU_TRY(ppu_input_load(input, &run->read, &loaded, notes, err));
    for (size_t i = 0; i < loaded.profiles.count; i++) {
        PPU_AUTO(ppu_result_free)
        struct ppu_result result = {.profile = PPU_TAKE(loaded.profiles.items[i]),
                                    .format = loaded.format,
                                    .order = order,
                                    .digest = digest};
        if (!PPU_PUSH(result.sources, name)) {
            return ppu_out_of_memory(err);
        }
        PPU_TRY(describe(run, input, &result, notes, err));
        PPU_TRY(ppu_results_add(results, &result, err));
    }
    bool goes_alone = !run->options->merge && !ppu_run_sorts_by_time(run);
    bool mean = run->aggregate == PPU_AGGREGATE_MEAN;
    return results->count > 1 && goes_alone ? merge_by_type(results, mean, notes, err) : PPU_OK;
}
