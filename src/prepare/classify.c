/* Reads one file, and settles the type and columns of each profile in it. A type that -layout or
 * -type states wins. Next comes one that was recorded, by a store or in a comment, and last a guess
 * from the columns. */
#include "prepare/check.h"
#include "prepare/preparation.h"

#include <math.h>

/* A format such as folded stacks does not say what its weights are. Their column is then named
 * after the type that the user gave, if its unit suits that type. */
static void name_weights_for_type(struct ppu_input *input)
{
    static const struct {
        enum ppu_type type;
        enum ppu_dimension dimension;
        const char *name;
    } names[] = {{PPU_TYPE_CPU, PPU_UNIT_TIME, "cpu"},
                 {PPU_TYPE_WALL, PPU_UNIT_TIME, "wall"},
                 {PPU_TYPE_CONTENTION, PPU_UNIT_TIME, "delay"},
                 {PPU_TYPE_HEAP_ALLOC, PPU_UNIT_SIZE, "alloc_space"}};
    struct ppu_profile *profile = input->profile;
    size_t last = profile->column_count - 1;
    enum ppu_dimension dimension = ppu_unit_parse(ppu_column_unit(profile, last)).dimension;
    for (size_t i = 0; i < PPU_COUNT(names); i++) {
        if (names[i].type == input->series.type && names[i].dimension == dimension) {
            profile->columns[last].name = ppu_profile_cstring(profile, names[i].name);
            profile->period_type.name = profile->period_type.name ? profile->columns[last].name : 0;
            input->guess = (struct ppu_guess){input->series.type, PPU_GUESS_ASSUMED, last};
        }
    }
}

static ppu_status keep_allocations(struct ppu_input *input, bool has_plain_weights,
                                   const struct ppu_notes *notes, struct ppu_error *err)
{
    struct ppu_profile *profile = input->profile;
    size_t columns_before = profile->column_count;
    if (ppu_type_keep_alloc_columns(profile)) {
        if (profile->column_count < columns_before) {
            ppu_note(notes, "kept only the alloc columns for HEAP_ALLOC: %s",
                     ppu_columns_text(profile).text);
        }
        return PPU_OK;
    }
    /* Where nothing says what the weights count, the user's word stands. */
    if (input->guess.type == PPU_TYPE_UNKNOWN || input->guess.type == PPU_TYPE_HEAP_ALLOC ||
        has_plain_weights) {
        return PPU_OK;
    }
    return ppu_fail(err, PPU_BAD_PROFILE, "leave -type out, or use -type=heap",
                    "-type=heap_alloc needs alloc columns, but it has %s",
                    ppu_columns_text(profile).text);
}

static enum ppu_type forced_type(const struct ppu_preparation *preparation,
                                 const struct ppu_origin *origin)
{
    return origin->stated_type ? origin->stated_type : preparation->job->type;
}

/* Sets the guess. A type that a store or a comment has recorded wins over the columns. */
static void guess_type(struct ppu_input *input, const struct ppu_origin *origin)
{
    struct ppu_profile *profile = input->profile;
    enum ppu_type in_comment = ppu_type_take_comment(profile);
    enum ppu_type recorded = origin->type ? origin->type : in_comment;
    profile->declared_type = recorded ? recorded : profile->declared_type;
    input->guess = ppu_type_guess(profile);
    input->guess.reason = recorded ? PPU_GUESS_RECORDED : input->guess.reason;
    input->is_final = ppu_profile_take_final_mark(profile) || origin->type;
}

/* A heap profile holds allocations too. They make an upload of their own if the profile is about
 * them, and its only one if it is of an interval. */
static void settle_heap(struct ppu_input *input, const struct ppu_origin *origin,
                        const struct ppu_notes *notes)
{
    struct ppu_profile *profile = input->profile;
    bool is_about_allocations =
        origin->is_of_allocations || ppu_profile_defaults_to_allocations(profile);
    bool is_of_interval = is_about_allocations
                              ? origin->is_difference || profile->duration_nanos
                              : !origin->is_difference && ppu_is_difference_of_heaps(profile);
    if (is_of_interval && !input->is_final && ppu_type_keep_alloc_columns(profile)) {
        input->series.type = profile->declared_type = PPU_TYPE_HEAP_ALLOC;
        input->guess = ppu_type_guess(profile);
        ppu_note(notes,
                 "it holds the allocations of an interval, so it is HEAP_ALLOC; left out its "
                 "in-use columns, which only tell how much those changed");
        return;
    }
    input->may_give_allocations = true;
    input->gives_allocations = is_about_allocations || (input->is_final && profile->duration_nanos);
}

static void check_difference(const struct ppu_input *input, const struct ppu_origin *origin,
                             const struct ppu_notes *notes)
{
    const struct ppu_profile *profile = input->profile;
    bool looks_like_one =
        !input->is_final && input->guess.reason != PPU_GUESS_RECORDED &&
        (ppu_is_difference_of_heaps(profile) || ppu_is_difference_of_threads(profile));
    if (ppu_type_is_level(input->series.type) && (origin->is_difference || looks_like_one)) {
        ppu_warn_of(notes, PPU_FLAW_DIFFERENCE,
                    "it is the difference of two snapshots, as Go answers to seconds=, and the "
                    "console would show it as what there is; fetch it without seconds=%s",
                    input->series.type == PPU_TYPE_THREADS ? "" : ", or use -type=heap_alloc");
    }
}

/* An empty mutex profile looks like an empty block profile, so there the file's name decides. */
static enum ppu_variant variant_of(const struct ppu_input *input)
{
    enum ppu_variant variant = ppu_variant_guess(input->profile, input->series.type);
    if (variant || input->series.type != PPU_TYPE_CONTENTION || input->profile->samples.count) {
        return variant;
    }
    for (const char *at = input->name; *at; at++) {
        variant = strncmp(at, "mutex", strlen("mutex")) == 0   ? PPU_VARIANT_MUTEX
                  : strncmp(at, "block", strlen("block")) == 0 ? PPU_VARIANT_BLOCK
                                                               : variant;
    }
    return variant;
}

/* Tells whether weights without a unit can count samples. A sampling profiler sees some stack only
 * a few times, unless it ran briefly, while bytes and nanoseconds are large in every stack. */
static bool can_be_samples(const struct ppu_profile *profile)
{
    enum {
        FEW = 7,
        MOST_IN_ONE_STACK = 100000,
        MOST_IN_A_RUN = 1000000,
        MOST_IN_A_FLEET = 1000000000
    };
    double total = 0, lightest = INFINITY;
    for (size_t i = 0; i < profile->samples.count; i++) {
        double count = fabs((double)*ppu_sample_values(profile, i));
        total += count;
        lightest = count > 0 ? fmin(lightest, count) : lightest;
    }
    return lightest <= FEW
               ? total <= MOST_IN_A_FLEET
               : total <= MOST_IN_A_RUN && (total == 0 || lightest <= MOST_IN_ONE_STACK);
}

static ppu_status settle_type(const struct ppu_preparation *preparation, struct ppu_input *input,
                              const struct ppu_origin *origin, bool has_plain_weights,
                              const struct ppu_notes *notes, struct ppu_error *err)
{
    struct ppu_profile *profile = input->profile;
    enum ppu_type forced = forced_type(preparation, origin);
    guess_type(input, origin);
    bool is_explained =
        forced || preparation->read.unit || preparation->read.hz > 0 || profile->period;
    if (input->guess.reason == PPU_GUESS_ASSUMED && !is_explained && !can_be_samples(profile)) {
        input->guess = (struct ppu_guess){PPU_TYPE_UNKNOWN, PPU_GUESS_NOTHING, PPU_NO_COLUMN};
        if (preparation->consumer->uploads) {
            return ppu_fail(
                err, PPU_BAD_PROFILE,
                "say what they are: -unit bytes, -unit ns, or -unit samples if they are that",
                "its weights have no unit, and are too large for counts of samples");
        }
    }
    input->series.type = forced ? forced : input->guess.type;
    if (!forced && input->guess.type == PPU_TYPE_HEAP &&
        input->guess.reason != PPU_GUESS_RECORDED) {
        settle_heap(input, origin, notes);
    }
    check_difference(input, origin, notes);
    enum ppu_type type = input->series.type;
    if (!type && preparation->consumer->uploads) {
        return ppu_fail(err, PPU_BAD_PROFILE,
                        "name the type with -type: cpu, wall, heap, heap_alloc, peak_heap, threads "
                        "or contention",
                        "cannot guess the profile type from its columns: %s",
                        ppu_columns_text(profile).text);
    }
    if (!forced && input->guess.reason == PPU_GUESS_ASSUMED) {
        ppu_note(notes, "assumed the type CPU for a lone samples column; -type says otherwise");
    }
    if (forced && has_plain_weights) {
        name_weights_for_type(input);
    }
    if (forced == PPU_TYPE_HEAP_ALLOC) {
        PPU_TRY(keep_allocations(input, has_plain_weights, notes, err));
    }
    profile->declared_type = type;
    ppu_check_header(profile, type, preparation->read.hz, notes);
    ppu_type_add_time_column(profile, type, notes);
    /* A recording has no duration yet, so refine.c checks it. */
    if (!ppu_is_recording(preparation)) {
        ppu_check_time_fits(profile, type, notes);
    }
    input->series.variant = variant_of(input);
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

/* Where a file holds several types, -type selects one. */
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

static ppu_status load(const struct ppu_preparation *preparation, struct ppu_source_file *file,
                       const struct ppu_chunk_choice *choice, struct ppu_loaded *loaded,
                       const struct ppu_notes *notes, struct ppu_error *err)
{
    struct ppu_read_options options = preparation->read;
    options.type = forced_type(preparation, &file->origin);
    options.needs_evidence =
        !file->is_named && !ppu_name_promises_a_profile(file->name, PPU_CONTENT_TEXT);
    options.skipped_chunks = choice->skipped;
    options.chunk_count = choice->count;
    ppu_status status = file->has_rest
                            ? ppu_format_stream(ppu_buffer_bytes(&file->data), file->rest_fd,
                                                &options, loaded, notes, err)
                            : ppu_format_load(&file->data, &options, loaded, notes, err);
    if (!file->is_named && loaded->content == PPU_CONTENT_EMPTY) {
        return ppu_fail(err, PPU_NOT_PROFILE, NULL,
                        "the file is empty; if it is still being written, the next run reads it");
    }
    PPU_TRY(status);
    if (file->origin_error) {
        return ppu_error_pass_on(file->origin_error, err);
    }
    /* Each type of our own recording has a job of its own, so no note says that one is left out. */
    return select_type(loaded, options.type, ppu_is_recording(preparation) ? NULL : notes, err);
}

ppu_status ppu_classify(struct ppu_preparation *preparation, struct ppu_source_file *file,
                        struct ppu_input model, struct ppu_chunk_choice choice,
                        struct ppu_loaded *loaded, struct ppu_inputs *inputs, struct ppu_error *err)
{
    struct ppu_named_notes named;
    const struct ppu_notes *notes = ppu_guarded_notes(&named, preparation, model.name);
    /* A file that is read again for some of its chunks has given its notes already. */
    PPU_TRY(load(preparation, file, &choice, loaded, choice.skipped ? NULL : notes, err));
    model.format = loaded->format;
    model.url = file->origin.url;
    for (size_t i = 0; i < loaded->profiles.count; i++) {
        if (!PPU_PUSH(*inputs, model)) {
            return ppu_out_of_memory(err);
        }
        struct ppu_input *input = &inputs->items[inputs->count - 1];
        struct ppu_profile *profile = input->profile = PPU_TAKE(loaded->profiles.items[i]);
        int64_t own_time = profile->time_nanos;
        PPU_TRY(apply_origin(preparation, &file->origin, profile, notes, err));
        PPU_TRY(
            settle_type(preparation, input, &file->origin, loaded->has_plain_weights, notes, err));
        ppu_input_describe(preparation, input, &file->origin, own_time);
        PPU_TRY(ppu_check_refusal(&named,
                                  ppu_type_is_level(input->series.type) || input->is_counter, err));
    }
    return PPU_OK;
}
