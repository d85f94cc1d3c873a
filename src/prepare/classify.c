/* Reads one input, and settles the type and columns of each profile in it. */
#include "prepare/preparation.h"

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

static void name_weights_for_type(struct ppu_finished *part)
{
    static const struct {
        enum ppu_type type;
        enum ppu_dimension dimension;
        const char *name;
    } names[] = {{PPU_TYPE_CPU, PPU_UNIT_TIME, "cpu"},
                 {PPU_TYPE_WALL, PPU_UNIT_TIME, "wall"},
                 {PPU_TYPE_CONTENTION, PPU_UNIT_TIME, "delay"},
                 {PPU_TYPE_HEAP_ALLOC, PPU_UNIT_SIZE, "alloc_space"}};
    struct ppu_profile *profile = part->profile;
    size_t last = profile->column_count - 1;
    enum ppu_dimension dimension = ppu_unit_parse(ppu_column_unit(profile, last)).dimension;
    for (size_t i = 0; i < PPU_COUNT(names); i++) {
        if (names[i].type == part->series.type && names[i].dimension == dimension) {
            profile->columns[last].name = ppu_profile_cstring(profile, names[i].name);
            profile->period_type.name = profile->period_type.name ? profile->columns[last].name : 0;
            part->guess = (struct ppu_guess){part->series.type, PPU_GUESS_ASSUMED, last};
        }
    }
}

static ppu_status keep_allocations(struct ppu_finished *part, bool has_plain_weights,
                                   const struct ppu_notes *notes, struct ppu_error *err)
{
    struct ppu_profile *profile = part->profile;
    size_t columns_before = profile->column_count;
    if (ppu_type_keep_alloc_columns(profile)) {
        if (profile->column_count < columns_before) {
            ppu_note(notes, "kept only the alloc columns for HEAP_ALLOC: %s",
                     ppu_columns_text(profile).text);
        }
        return PPU_OK;
    }
    /* Where nothing says what the weights count, the user's word stands. */
    if (part->guess.type == PPU_TYPE_UNKNOWN || part->guess.type == PPU_TYPE_HEAP_ALLOC ||
        has_plain_weights) {
        return PPU_OK;
    }
    return ppu_fail(err, PPU_BAD_PROFILE, "leave -type out, or use -type=heap",
                    "-type=heap_alloc needs alloc columns, but it has %s",
                    ppu_columns_text(profile).text);
}

/* Sets the guess, by what the input or its place says before any column. */
static void guess_type(struct ppu_finished *part, const struct ppu_origin *origin)
{
    struct ppu_profile *profile = part->profile;
    enum ppu_type in_comment = ppu_type_take_comment(profile);
    enum ppu_type recorded = origin->type ? origin->type : in_comment;
    profile->declared_type = recorded ? recorded : profile->declared_type;
    part->guess = ppu_type_guess(profile);
    part->guess.reason = recorded ? PPU_GUESS_RECORDED : part->guess.reason;
    part->gives_allocations =
        !recorded && part->guess.type == PPU_TYPE_HEAP &&
        (origin->is_of_allocations || ppu_profile_defaults_to_allocations(profile));
}

static enum ppu_type forced_type(const struct ppu_preparation *preparation,
                                 const struct ppu_origin *origin)
{
    return origin->stated_type ? origin->stated_type : preparation->job->type;
}

/* Asked for some seconds, Go answers with the difference of two snapshots, and states its length.
 */
static void mind_difference(const struct ppu_preparation *preparation, struct ppu_finished *part,
                            const struct ppu_origin *origin, const struct ppu_notes *notes)
{
    bool uploads = preparation->receiver->uploads;
    bool is_unmarked_heap = uploads && part->series.type == PPU_TYPE_HEAP &&
                            part->guess.reason != PPU_GUESS_RECORDED && !origin->is_difference;
    enum ppu_likelihood saved =
        is_unmarked_heap ? ppu_check_heap_difference(part->profile) : PPU_UNLIKELY;
    if ((part->gives_allocations && (origin->is_difference || part->profile->duration_nanos)) ||
        (saved == PPU_CERTAIN && !forced_type(preparation, origin))) {
        ppu_become_allocations(part);
        part->guess = ppu_type_guess(part->profile);
        ppu_note(notes,
                 "it holds the allocations of an interval, so it is HEAP_ALLOC; left out its "
                 "in-use columns, which only tell how much those changed");
    } else if (origin->is_difference && ppu_type_is_level(part->series.type) && uploads) {
        ppu_warn_of(
            notes, PPU_FLAW_DIFFERENCE,
            "with seconds= it is the difference of two snapshots, which the console would show "
            "as what there is; leave seconds out of the URL");
    } else if (saved == PPU_CERTAIN || (saved == PPU_LIKELY && !forced_type(preparation, origin))) {
        ppu_warn_of(notes, PPU_FLAW_DIFFERENCE,
                    "it has a duration, as Go's answer to seconds= has, so its in-use columns "
                    "probably tell how much they changed, which the console would show as what "
                    "there is; -type=heap_alloc sends its allocations");
    }
}

static ppu_status settle_type(const struct ppu_preparation *preparation, struct ppu_finished *part,
                              const struct ppu_origin *origin, bool has_plain_weights,
                              const struct ppu_notes *notes, struct ppu_error *err)
{
    struct ppu_profile *profile = part->profile;
    enum ppu_type forced = forced_type(preparation, origin);
    guess_type(part, origin);
    part->series.type = forced ? forced : part->guess.type;
    part->gives_allocations &= !forced;
    mind_difference(preparation, part, origin, notes);
    enum ppu_type type = part->series.type;
    if (!type && preparation->receiver->uploads) {
        return ppu_fail(err, PPU_BAD_PROFILE,
                        "name the type with -type: cpu, wall, heap, heap_alloc, peak_heap, threads "
                        "or contention",
                        "cannot guess the profile type from its columns: %s",
                        ppu_columns_text(profile).text);
    }
    if (!forced && part->guess.reason == PPU_GUESS_ASSUMED) {
        ppu_note(notes, "assumed the type CPU for a lone samples column; -type says otherwise");
    }
    if (forced && has_plain_weights) {
        name_weights_for_type(part);
    }
    if (forced == PPU_TYPE_HEAP_ALLOC) {
        PPU_TRY(keep_allocations(part, has_plain_weights, notes, err));
    }
    profile->declared_type = type;
    ppu_check_header(profile, type, preparation->read.hz, notes);
    ppu_type_add_time_column(profile, type, notes);
    if (!preparation->job->capture.duration_nanos) {
        ppu_check_time_fits(profile, type, notes);
    }
    part->series.variant = ppu_variant_guess(profile, type);
    return ppu_profile_check(profile, err);
}

static ppu_status apply_origin(const struct ppu_preparation *preparation,
                               const struct ppu_origin *origin, struct ppu_profile *profile,
                               const struct ppu_notes *notes, struct ppu_error *err)
{
    profile->file_time_nanos = origin->file_time_nanos;
    profile->time_nanos =
        origin->stated_time_nanos ? origin->stated_time_nanos : profile->time_nanos;
    profile->variant = origin->variant ? origin->variant : profile->variant;
    if (profile->time_nanos == 0 && preparation->options->needs_times) {
        if (origin->file_time_nanos == 0) {
            return ppu_fail(err, PPU_BAD_PROFILE, "save it to a file first, whose time then counts",
                            "the profile has no time of its own");
        }
        profile->time_nanos = origin->file_time_nanos;
        ppu_note(notes, "the profile has no time; took its file's, %s",
                 ppu_time_text(profile->time_nanos).text);
    }
    return PPU_OK;
}

/* Of an input that holds several types, -type selects one. */
static ppu_status select_type(struct ppu_loaded *loaded, enum ppu_type wanted,
                              const struct ppu_notes *notes, struct ppu_error *err)
{
    unsigned held = 0;
    for (size_t i = 0; i < loaded->profiles.count && wanted; i++) {
        held |= 1u << loaded->profiles.items[i]->declared_type;
    }
    if (held & 1u << PPU_TYPE_UNKNOWN || __builtin_popcount(held) < 2) {
        return PPU_OK;
    }
    if (!(held & 1u << wanted)) {
        return ppu_fail(err, PPU_BAD_PROFILE, "name one of those with -type",
                        "it holds %s, and no %s profile", ppu_types_text(held).text,
                        ppu_type_name(wanted));
    }
    ppu_note(notes, "-type selects its %s profile, and leaves out %s", ppu_type_name(wanted),
             ppu_types_text(held & ~(1u << wanted)).text);
    size_t kept = 0;
    for (size_t i = 0; i < loaded->profiles.count; i++) {
        if (loaded->profiles.items[i]->declared_type == wanted) {
            loaded->profiles.items[kept++] = loaded->profiles.items[i];
        } else {
            ppu_profile_free(loaded->profiles.items[i]);
        }
    }
    loaded->profiles.count = kept;
    return PPU_OK;
}

static ppu_status load(const struct ppu_preparation *preparation, struct ppu_source_file *input,
                       struct ppu_loaded *loaded, const struct ppu_notes *notes,
                       struct ppu_error *err)
{
    struct ppu_read_options options = preparation->read;
    options.type = forced_type(preparation, &input->origin);
    ppu_status status = input->has_rest
                            ? ppu_format_stream(ppu_buffer_bytes(&input->data), input->rest_fd,
                                                &options, loaded, notes, err)
                            : ppu_format_load(&input->data, &options, loaded, notes, err);
    bool is_stray = !input->is_named && !ppu_is_named_like_a_profile(input->name);
    if (is_stray && loaded->content == PPU_CONTENT_EMPTY) {
        return ppu_fail(err, PPU_NOT_PROFILE, NULL, "the file is empty");
    }
    if (is_stray && loaded->content == PPU_CONTENT_FLAT_LIST) {
        return ppu_fail(err, PPU_NOT_PROFILE, "name it as a source to read it as folded stacks",
                        "is a list of words and numbers, with no call stack in it");
    }
    if (status == PPU_OK && input->misplaced) {
        *err = *input->misplaced;
        return err->status;
    }
    /* Of our own recording, each type has a job of its own, so nothing is left out. */
    const struct ppu_prepare_job *job = preparation->job;
    return status == PPU_OK
               ? select_type(loaded, options.type, job->capture.duration_nanos ? NULL : notes, err)
               : status;
}

ppu_status ppu_classify(struct ppu_preparation *preparation, struct ppu_source_file *input,
                        const struct ppu_finished *model, struct ppu_finished_list *parts,
                        enum ppu_content *content, struct ppu_error *err)
{
    struct ppu_named_notes named;
    const struct ppu_notes *notes =
        ppu_named_notes(&named, &preparation->repeats, model->sources.items[0]);
    PPU_AUTO(ppu_loaded_free) struct ppu_loaded loaded = {0};
    ppu_status status = load(preparation, input, &loaded, notes, err);
    *content = loaded.content;
    PPU_TRY(status);
    uint32_t parts_of_type[PPU_TYPE_COUNT] = {0};
    for (size_t i = 0; i < loaded.profiles.count; i++) {
        PPU_AUTO(ppu_finished_free)
        struct ppu_finished part = {.profile = PPU_TAKE(loaded.profiles.items[i]),
                                    .series = model->series,
                                    .order = model->order,
                                    .format = loaded.format,
                                    .chain = model->chain};
        PPU_TRY(ppu_finished_add_origins(&part, model, err));
        PPU_TRY(apply_origin(preparation, &input->origin, part.profile, notes, err));
        PPU_TRY(
            settle_type(preparation, &part, &input->origin, loaded.has_plain_weights, notes, err));
        if (part.inputs.count) {
            part.inputs.items[0].part = ++parts_of_type[part.series.type];
        }
        PPU_TRY(ppu_finished_list_add(parts, &part, err));
    }
    return PPU_OK;
}
