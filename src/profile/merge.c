/* Merges profiles by pprof's rules, with more tolerance for their columns.
 *
 * Columns are matched by name or synonym, and converted to the finer unit. One that some input
 * lacks is dropped, unless it decides the type; then the input is refused. In the header the
 * earliest nonzero time and the largest period win, durations add up, and each comment is kept
 * once. combine.c then adds the samples. */
#include "profile/merge.h"

#include "profile/combine.h"
#include "profile/type.h"

/* Lists the columns that the result and an input share, by their position in each. */
struct matching {
    size_t count;
    size_t in_result[PPU_MAX_COLUMNS];
    size_t in_input[PPU_MAX_COLUMNS];
};

void ppu_merge_free(struct ppu_merge *merge)
{
    ppu_profile_free(merge->result);
    free(merge->first_name);
    ppu_map_free(&merge->known_comments);
    *merge = (struct ppu_merge){0};
}

static bool convertible(const char *unit, const char *other)
{
    enum ppu_dimension dimension = ppu_unit_parse(unit).dimension;
    return strcmp(unit, other) == 0 ||
           (dimension != PPU_UNIT_OTHER && dimension == ppu_unit_parse(other).dimension);
}

static bool same_meaning(const char *name, const char *other, bool exactly)
{
    return strcmp(name, other) == 0 ||
           (!exactly && strlen(name) < sizeof(struct ppu_short_text) - 1 &&
            strcmp(ppu_column_word(name).text, ppu_column_word(other).text) == 0);
}

static bool is_among(size_t column, const size_t *columns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (columns[i] == column) {
            return true;
        }
    }
    return false;
}

static void match_columns(const struct ppu_profile *result, const struct ppu_profile *input,
                          struct matching *matching)
{
    size_t in_input[PPU_MAX_COLUMNS];
    for (size_t i = 0; i < result->column_count; i++) {
        in_input[i] = PPU_NO_COLUMN;
    }
    /* Exact names go first, because a profile may have both a name and its synonym. */
    for (int exactly = 1; exactly >= 0; exactly--) {
        for (size_t i = 0; i < result->column_count; i++) {
            for (size_t j = 0; j < input->column_count && in_input[i] == PPU_NO_COLUMN; j++) {
                if (!is_among(j, in_input, result->column_count) &&
                    same_meaning(ppu_column_name(result, i), ppu_column_name(input, j), exactly) &&
                    convertible(ppu_column_unit(result, i), ppu_column_unit(input, j))) {
                    in_input[i] = j;
                }
            }
        }
    }
    matching->count = 0;
    for (size_t i = 0; i < result->column_count; i++) {
        if (in_input[i] != PPU_NO_COLUMN) {
            matching->in_result[matching->count] = i;
            matching->in_input[matching->count++] = in_input[i];
        }
    }
}

/* Tells whether the profile is still of its type with only the `kept` columns. */
static bool keeps_type(const struct ppu_profile *profile, const size_t *kept, size_t count)
{
    if (count == profile->column_count) {
        return true;
    }
    size_t decisive = ppu_type_guess(profile).column;
    return decisive == PPU_NO_COLUMN ? count > 0 : is_among(decisive, kept, count);
}

static void keep_columns(struct ppu_profile *profile, const size_t *kept, size_t count,
                         const char *lacking_name, const struct ppu_notes *notes)
{
    bool unchanged = count == profile->column_count;
    for (size_t i = 0; i < profile->column_count; i++) {
        if (!is_among(i, kept, count)) {
            ppu_note(notes, "dropped the column %s/%s, which %s lacks", ppu_column_name(profile, i),
                     ppu_column_unit(profile, i), lacking_name);
        }
        unchanged = unchanged && kept[i] == i;
    }
    if (!unchanged) {
        ppu_columns_select(profile, kept, count);
    }
}

/* Converting to the finer unit only multiplies, so it loses nothing. */
static void convert_to_finest(struct ppu_profile *result, struct ppu_profile *input, size_t column,
                              const struct ppu_notes *notes)
{
    const char *ours = ppu_column_unit(result, column);
    const char *theirs = ppu_column_unit(input, column);
    if (strcmp(ours, theirs) == 0) {
        return;
    }
    int64_t our_scale = ppu_unit_parse(ours).scale;
    int64_t their_scale = ppu_unit_parse(theirs).scale;
    if (our_scale > their_scale) {
        ppu_column_multiply(result, column, our_scale / their_scale);
        result->columns[column].unit = ppu_profile_cstring(result, theirs);
    } else {
        ppu_column_multiply(input, column, their_scale / our_scale);
    }
    if (our_scale != their_scale) {
        ppu_note(notes, "converted the column %s from %s to %s", ppu_column_name(result, column),
                 our_scale > their_scale ? ours : theirs, ppu_column_unit(result, column));
    }
}

static int64_t saturated_product(int64_t a, int64_t b)
{
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

/* The largest period wins. If the units cannot be converted, the result keeps its own period. */
static void join_periods(struct ppu_merge *merge, const struct ppu_profile *input, const char *name,
                         const struct ppu_notes *notes)
{
    struct ppu_profile *result = merge->result;
    const char *our_name = ppu_profile_text(result, result->period_type.name);
    const char *our_unit = ppu_profile_text(result, result->period_type.unit);
    const char *their_name = ppu_profile_text(input, input->period_type.name);
    const char *their_unit = ppu_profile_text(input, input->period_type.unit);
    bool ours_missing = !*our_name && !*our_unit;
    if (ours_missing || (!*their_name && !*their_unit)) {
        result->period = PPU_MAX(result->period, input->period);
        if (ours_missing) {
            ppu_profile_set_period(result, their_name, their_unit, result->period);
        }
    } else if (convertible(our_unit, their_unit)) {
        int64_t ours = ppu_unit_parse(our_unit).scale;
        int64_t theirs = ppu_unit_parse(their_unit).scale;
        int64_t finest = PPU_MIN(ours, theirs);
        ppu_profile_set_period(result, our_name, ours == finest ? our_unit : their_unit,
                               PPU_MAX(saturated_product(result->period, ours / finest),
                                       saturated_product(input->period, theirs / finest)));
    } else if (!merge->noted_periods) {
        merge->noted_periods = true;
        ppu_note(notes, "kept the period type %s/%s; %s has %s/%s", our_name, our_unit, name,
                 their_name, their_unit);
    }
}

static int64_t earliest(int64_t time, int64_t other)
{
    return !time || (other && other < time) ? other : time;
}

static void add_comments(struct ppu_merge *merge, const struct ppu_profile *input)
{
    struct ppu_profile *result = merge->result;
    for (size_t i = 0; i < input->comments.count; i++) {
        uint32_t comment = ppu_profile_import_string(result, input, input->comments.items[i]);
        if (!ppu_map_has(&merge->known_comments, comment) &&
            !(ppu_map_put(&merge->known_comments, comment, 1) &&
              PPU_PUSH(result->comments, comment))) {
            ppu_profile_fail(result, PPU_PROFILE_NO_MEMORY);
        }
    }
}

static void join_headers(struct ppu_merge *merge, const struct ppu_profile *input, const char *name,
                         const struct ppu_notes *notes)
{
    struct ppu_profile *result = merge->result;
    join_periods(merge, input, name, notes);
    result->time_nanos = earliest(result->time_nanos, input->time_nanos);
    result->file_time_nanos = earliest(result->file_time_nanos, input->file_time_nanos);
    if (__builtin_add_overflow(result->duration_nanos, input->duration_nanos,
                               &result->duration_nanos)) {
        ppu_profile_fail(result, PPU_PROFILE_OVERFLOW);
    }
    if (!result->default_column_name && input->default_column_name) {
        size_t column = ppu_column_find(input, ppu_profile_text(input, input->default_column_name));
        result->default_column_name = column == PPU_NO_COLUMN ? 0 : result->columns[column].name;
    }
    if (!result->doc_url) {
        result->doc_url = ppu_profile_import_string(result, input, input->doc_url);
    }
}

static void note_other_binary(struct ppu_merge *merge, const struct ppu_profile *input,
                              const char *name, const struct ppu_notes *notes)
{
    const struct ppu_profile *result = merge->result;
    if (merge->noted_binaries || result->mappings.count < 2 || input->mappings.count < 2) {
        return;
    }
    const struct ppu_mapping *ours = &result->mappings.items[1];
    const struct ppu_mapping *theirs = &input->mappings.items[1];
    const char *our_file = ppu_profile_text(result, ours->file);
    const char *their_file = ppu_profile_text(input, theirs->file);
    const char *our_id = ppu_profile_text(result, ours->build_id);
    const char *their_id = ppu_profile_text(input, theirs->build_id);
    bool same_file = !*our_file || !*their_file || strcmp(our_file, their_file) == 0;
    if (*our_id && *their_id ? strcmp(our_id, their_id) != 0 : !same_file) {
        merge->noted_binaries = true;
        ppu_note(notes, "merging profiles of different main binaries: %s in %s, and %s%s in %s",
                 our_file, merge->first_name, same_file ? "another build of " : "", their_file,
                 name);
    }
}

/* Profiles that came with the same counts merge, even if only one had a period to give it time. */
static void drop_unmatched_time(struct ppu_profile *timed, const struct ppu_profile *counted,
                                const char *counted_name, const struct ppu_notes *notes)
{
    if (!timed->has_derived_time || timed->column_count != 2 || counted->column_count != 1 ||
        !ppu_profile_has_only_counts(counted)) {
        return;
    }
    ppu_note(notes, "left the added column %s out again, since %s has no period; -hz gives one",
             ppu_column_name(timed, 1), counted_name);
    ppu_columns_select(timed, (size_t[]){0}, 1);
    timed->columns[0].name = ppu_profile_cstring(timed, ppu_column_name(counted, 0));
    timed->has_derived_time = false;
    timed->period = 0;
}

static ppu_status match_or_refuse(const struct ppu_merge *merge, const struct ppu_profile *input,
                                  const char *name, struct matching *matching,
                                  struct ppu_error *err)
{
    const struct ppu_profile *result = merge->result;
    match_columns(result, input, matching);
    if (!keeps_type(result, matching->in_result, matching->count) ||
        !keeps_type(input, matching->in_input, matching->count)) {
        return ppu_fail(err, PPU_BAD_PROFILE, "upload them one by one with -merge=false",
                        "cannot merge %.200s (%s) with %.200s (%s): the column that decides the "
                        "type would be lost",
                        merge->first_name, ppu_columns_text(result).text, name,
                        ppu_columns_text(input).text);
    }
    return PPU_OK;
}

ppu_status ppu_merge_check_columns(const struct ppu_merge *merge, const struct ppu_profile *input,
                                   const char *name, struct ppu_error *err)
{
    return merge->result ? match_or_refuse(merge, input, name, &(struct matching){0}, err) : PPU_OK;
}

static ppu_status align_with_result(struct ppu_merge *merge, struct ppu_profile *input,
                                    const char *name, const struct ppu_notes *notes,
                                    struct ppu_error *err)
{
    struct ppu_profile *result = merge->result;
    drop_unmatched_time(result, input, name, notes);
    drop_unmatched_time(input, result, merge->first_name, notes);
    result->has_derived_time &= input->has_derived_time;
    struct matching matching;
    PPU_TRY(match_or_refuse(merge, input, name, &matching, err));
    keep_columns(result, matching.in_result, matching.count, name, notes);
    keep_columns(input, matching.in_input, matching.count, merge->first_name, notes);
    for (size_t i = 0; i < matching.count; i++) {
        convert_to_finest(result, input, i, notes);
    }
    if (input->fault) {
        ppu_profile_fail(result, input->fault);
    }
    join_headers(merge, input, name, notes);
    note_other_binary(merge, input, name, notes);
    return PPU_OK;
}

ppu_status ppu_merge_add(struct ppu_merge *merge, struct ppu_profile *input, const char *name,
                         const struct ppu_notes *notes, struct ppu_error *err)
{
    if (merge->result) {
        PPU_TRY(align_with_result(merge, input, name, notes, err));
    } else {
        merge->first_name = ppu_strdup(name);
        merge->result = merge->first_name ? ppu_profile_new_like(input) : NULL;
        if (!merge->result) {
            ppu_merge_free(merge);
            return ppu_out_of_memory(err);
        }
        merge->result->comments.count = 0;
    }
    add_comments(merge, input);
    ppu_profile_move_samples(merge->result, input);
    merge->input_count++;
    PPU_TRY_AT(ppu_profile_check(merge->result, err), err, "merging %s", name);
    return PPU_OK;
}
