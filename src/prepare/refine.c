/* Takes a combined profile through the last steps, in this order: it subtracts the base,
 * symbolizes, prunes, filters, and checks that the result can be true. */
#include "prepare/check.h"
#include "prepare/preparation.h"
#include "profile/health.h"
#include "profile/namesakes.h"
#include "profile/subtract.h"

/* Gives the base of the same type and variant. An unknown variant suits any, if no base is
 * exact. */
static const struct ppu_finished *base_for(const struct ppu_preparation *preparation,
                                           const struct ppu_series *series)
{
    const struct ppu_finished *found = NULL;
    for (size_t i = 0; i < preparation->bases.count; i++) {
        const struct ppu_finished *base = &preparation->bases.items[i];
        bool is_exact = base->series.variant == series->variant;
        if (base->series.type == series->type &&
            (is_exact || (!found && (!base->series.variant || !series->variant)))) {
            found = base;
        }
    }
    return found;
}

static ppu_status subtract_base(const struct ppu_preparation *preparation,
                                struct ppu_finished *finished, const char *name,
                                const struct ppu_notes *notes, struct ppu_error *err)
{
    const struct ppu_series *series = &finished->series;
    const struct ppu_finished *base = base_for(preparation, series);
    if (!base) {
        const struct ppu_finished *other = &preparation->bases.items[0];
        return ppu_fail(err, PPU_BAD_PROFILE, "give a base of the same type",
                        "it is a %s%s%s profile, but the base %s is %s%s%s",
                        ppu_variant_name(series->variant), series->variant ? " " : "",
                        ppu_type_name(series->type), other->sources.items[0],
                        ppu_variant_name(other->series.variant), other->series.variant ? " " : "",
                        ppu_type_name(other->series.type));
    }
    if (ppu_type_has_counters(series->type) &&
        !finished->profile->duration_nanos != !base->profile->duration_nanos) {
        return ppu_fail(err, PPU_BAD_PROFILE,
                        "name the base among the sources, which then give their growth since it",
                        "it counts %s, but the base %s counts %s",
                        base->profile->duration_nanos ? "a whole process" : "an interval",
                        base->sources.items[0],
                        base->profile->duration_nanos ? "an interval" : "a whole process");
    }
    struct ppu_subtraction how = {.name = name,
                                  .base_name = base->sources.items[0],
                                  .label_base = preparation->options->refine.diff_base.count > 0,
                                  .normalize = preparation->options->refine.normalize};
    PPU_AUTO_PROFILE *difference = NULL;
    PPU_TRY(ppu_profile_subtract(finished->profile, base->profile, &how, &difference, notes, err));
    PPU_SWAP(finished->profile, difference);
    finished->base_count = base->sources.count;
    return PPU_OK;
}

/* -sample_index takes a name, as pprof does, or a position from 0. */
static ppu_status choose_column(const struct ppu_preparation *preparation,
                                struct ppu_finished *finished, struct ppu_error *err)
{
    struct ppu_profile *profile = finished->profile;
    const char *wanted = preparation->job->column;
    size_t decisive = ppu_type_guess(profile).column;
    if (!wanted) {
        bool shows_in_use =
            preparation->consumer->uploads && finished->series.type == PPU_TYPE_HEAP;
        finished->column = shows_in_use ? decisive : ppu_column_default(profile, decisive);
        return PPU_OK;
    }
    bool is_number = *wanted && !wanted[strspn(wanted, "0123456789")];
    finished->column = is_number ? strtoul(wanted, NULL, 10) : ppu_column_find(profile, wanted);
    if (finished->column >= profile->column_count) {
        return ppu_fail(err, PPU_BAD_PROFILE, NULL,
                        "-sample_index: there is no column \"%s\" among %s", wanted,
                        ppu_columns_text(profile).text);
    }
    return PPU_OK;
}

static ppu_status check_totals(const struct ppu_profile *profile, struct ppu_error *err)
{
    for (size_t i = 0; i < profile->column_count; i++) {
        int64_t total;
        if (!ppu_column_total(profile, i, &total)) {
            return ppu_fail(err, PPU_BAD_PROFILE, NULL,
                            "the total of the column %s overflows 64 bits",
                            ppu_column_name(profile, i));
        }
    }
    return PPU_OK;
}

static ppu_status check(const struct ppu_preparation *preparation,
                        const struct ppu_finished *finished, const struct ppu_notes *notes,
                        struct ppu_error *err)
{
    const struct ppu_refine_options *options = &preparation->options->refine;
    bool uploads = preparation->consumer->uploads;
    bool is_recording = ppu_is_recording(preparation);
    struct ppu_health health = ppu_profile_health(finished->profile);
    /* Whoever made a recording knows better why it is empty, and a batch leaves it out. */
    if (health.samples == 0 && !is_recording && !uploads) {
        ppu_warn_of(notes, PPU_FLAW_EMPTY, "the profile is empty: it has no samples");
    }
    if (uploads && options->base.count && ppu_type_is_level(finished->series.type)) {
        ppu_warn_of(
            notes, PPU_FLAW_DIFFERENCE,
            "the console shows a %s profile as what there is, but this is how much that "
            "changed; `merge -o` draws a difference, and -type=heap_alloc sends allocations",
            ppu_type_name(finished->series.type));
    }
    if (health.negative_samples && !options->diff_base.count && (uploads || !options->base.count)) {
        ppu_warn_of(notes, PPU_FLAW_NEGATIVE,
                    "%zu stack(s) have negative values, so it is a difference and no profile of a "
                    "program; %s",
                    health.negative_samples,
                    options->base.count
                        ? "-base must be an earlier snapshot of the same process, with no restart "
                          "between them"
                        : "give the profiles that it was made from, or draw it with `merge -o`");
    }
    if (is_recording) {
        ppu_check_time_fits(finished->profile, finished->series.type, notes);
    }
    /* Go records no stacks for the threads that it creates, so no binary would help. */
    if (finished->series.variant == PPU_VARIANT_THREADCREATE ||
        (!uploads && options->symbolize.mode.skips_local)) {
        return PPU_OK;
    }
    return ppu_check_names(finished->profile, finished->column, notes, err);
}

/* Tells whether reading the encoded profile would give another type than it has. */
static bool needs_type_comment(const struct ppu_finished *finished)
{
    const struct ppu_profile *profile = finished->profile;
    struct ppu_guess guess = ppu_type_guess_by_columns(profile);
    return finished->series.type &&
           (guess.type != finished->series.type ||
            (guess.type == PPU_TYPE_HEAP && ppu_profile_defaults_to_allocations(profile) &&
             !finished->gives_allocations));
}

ppu_status ppu_check_finished(const struct ppu_preparation *preparation,
                              struct ppu_finished *finished, const struct ppu_notes *notes,
                              struct ppu_error *err)
{
    PPU_TRY(choose_column(preparation, finished, err));
    PPU_TRY(check(preparation, finished, notes, err));
    if (needs_type_comment(finished)) {
        ppu_type_add_comment(finished->profile, finished->series.type);
    }
    return ppu_profile_check(finished->profile, err);
}

ppu_status ppu_refine(const struct ppu_preparation *preparation, struct ppu_finished *finished,
                      const char *name, const struct ppu_notes *notes, struct ppu_error *err)
{
    const struct ppu_refine_options *options = &preparation->options->refine;
    const struct ppu_capture *capture = &preparation->job->capture;
    struct ppu_profile **profile = &finished->profile;
    if (preparation->bases.count) {
        PPU_TRY(subtract_base(preparation, finished, name, notes, err));
    }
    ppu_namesakes_agree(*profile);
    PPU_TRY(ppu_symbolize(preparation->symbolizer, *profile, notes, err));
    /* A recording gets its start time only after symbolizing. Otherwise a binary that the command
     * itself built would seem too new for its profile. */
    if (ppu_is_recording(preparation)) {
        (*profile)->time_nanos = capture->time_nanos;
        (*profile)->duration_nanos = capture->duration_nanos;
    }
    PPU_TRY(ppu_profile_prune(profile, preparation->read.cancel, notes, err));
    PPU_TRY(ppu_profile_filter(profile, &options->filter, preparation->read.cancel, notes, err));
    for (size_t i = 0; i < options->comments.count; i++) {
        ppu_profile_add_comment(*profile, ppu_bytes_of(options->comments.items[i]));
    }
    PPU_TRY(ppu_profile_escape_strings(*profile, notes, err));
    PPU_TRY(ppu_profile_check(*profile, err));
    return check_totals(*profile, err);
}
