/* The steps between a merged profile and its receiver. */
#include "prepare/preparation.h"
#include "profile/combine.h"
#include "profile/health.h"
#include "profile/subtract.h"

static const struct ppu_sum *base_for(const struct ppu_preparation *preparation,
                                      const struct ppu_finished *merged)
{
    const struct ppu_sum *found = NULL;
    for (size_t i = 0; i < preparation->bases.count; i++) {
        const struct ppu_finished *base = &preparation->bases.items[i]->head;
        if (base->series.type == merged->series.type &&
            (base->series.variant == merged->series.variant || !base->series.variant ||
             !merged->series.variant)) {
            found = !found || base->series.variant == merged->series.variant
                        ? preparation->bases.items[i]
                        : found;
        }
    }
    return found;
}

static void tell_of_difference(struct ppu_finished *merged, const struct ppu_notes *notes)
{
    if (merged->gives_allocations && ppu_become_allocations(merged)) {
        ppu_note(notes, "took only HEAP_ALLOC, since a difference does not tell what is in use");
    } else {
        ppu_warn_of(
            notes, PPU_FLAW_DIFFERENCE,
            "the console shows a %s profile as what there is, but this is how much that "
            "changed; `merge -o` draws a difference, and -type=heap_alloc sends allocations",
            ppu_type_name(merged->series.type));
    }
}

static ppu_status subtract_base(const struct ppu_preparation *preparation,
                                struct ppu_finished *merged, const char *name,
                                const struct ppu_notes *notes, struct ppu_error *err)
{
    const struct ppu_sum *base = base_for(preparation, merged);
    if (!base) {
        const struct ppu_finished *other = &preparation->bases.items[0]->head;
        return ppu_fail(err, PPU_BAD_PROFILE, "give a base of the same type",
                        "it is a %s%s%s profile, but the base %s is %s%s%s",
                        ppu_variant_name(merged->series.variant), merged->series.variant ? " " : "",
                        ppu_type_name(merged->series.type), other->sources.items[0],
                        ppu_variant_name(other->series.variant), other->series.variant ? " " : "",
                        ppu_type_name(other->series.type));
    }
    struct ppu_subtraction how = {.name = name,
                                  .base_name = base->head.sources.items[0],
                                  .label_base = preparation->options->refine.diff_base.count > 0,
                                  .normalize = preparation->options->refine.normalize};
    struct ppu_profile *difference = NULL;
    PPU_TRY(
        ppu_profile_subtract(merged->profile, base->merge.result, &how, &difference, notes, err));
    ppu_profile_free(merged->profile);
    merged->profile = difference;
    if (preparation->receiver->uploads && !how.label_base &&
        ppu_type_is_level(merged->series.type)) {
        tell_of_difference(merged, notes);
    }
    return merged->inputs.count
               ? ppu_digest_extend(&merged->chain, ppu_digest_bytes(&base->head.chain), err)
               : PPU_OK;
}

/* -sample_index takes a name, as pprof does, or a position from 0. */
static ppu_status choose_column(const struct ppu_preparation *preparation,
                                struct ppu_finished *merged, struct ppu_error *err)
{
    struct ppu_profile *profile = merged->profile;
    const char *wanted = preparation->job->column;
    size_t decisive = ppu_type_guess(profile).column;
    if (!wanted) {
        bool shows_in_use = preparation->receiver->uploads && merged->series.type == PPU_TYPE_HEAP;
        merged->column = shows_in_use ? decisive : ppu_column_default(profile, decisive);
        return PPU_OK;
    }
    bool is_number = *wanted && !wanted[strspn(wanted, "0123456789")];
    merged->column = is_number ? strtoul(wanted, NULL, 10) : ppu_column_find(profile, wanted);
    if (merged->column >= profile->column_count) {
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
                        const struct ppu_finished *merged, const struct ppu_notes *notes,
                        struct ppu_error *err)
{
    const struct ppu_refine_options *options = &preparation->options->refine;
    bool uploads = preparation->receiver->uploads;
    bool is_recording = preparation->job->capture.duration_nanos != 0;
    struct ppu_health health = ppu_profile_health(merged->profile);
    /* Whoever made a recording knows better why it is empty. */
    if (health.samples == 0 && !is_recording) {
        ppu_warn_of(notes, PPU_FLAW_EMPTY, "the profile is empty: it has no samples");
    }
    if (health.negative_samples && !options->diff_base.count && (uploads || !options->base.count)) {
        ppu_warn_of(
            notes, PPU_FLAW_NEGATIVE,
            "samples with negative values: %zu; the console may not draw them as you expect",
            health.negative_samples);
    }
    if (is_recording) {
        ppu_check_time_fits(merged->profile, merged->series.type, notes);
    }
    return uploads || !options->symbolize.mode.skips_local
               ? ppu_check_names(merged->profile, merged->column, notes, err)
               : PPU_OK;
}

/* Whether reading the encoded profile would give another type than it has. */
static bool needs_type_comment(const struct ppu_finished *merged)
{
    const struct ppu_profile *profile = merged->profile;
    struct ppu_guess guess = ppu_type_guess_by_columns(profile);
    return merged->series.type &&
           (guess.type != merged->series.type ||
            (guess.type == PPU_TYPE_HEAP && ppu_profile_defaults_to_allocations(profile) &&
             !merged->gives_allocations));
}

static ppu_status hand_over(struct ppu_preparation *preparation, struct ppu_finished *merged,
                            struct ppu_finished_list *list, const struct ppu_notes *notes,
                            struct ppu_error *err)
{
    const struct ppu_receiver *receiver = preparation->receiver;
    PPU_TRY(choose_column(preparation, merged, err));
    PPU_TRY(check(preparation, merged, notes, err));
    if (needs_type_comment(merged)) {
        ppu_type_add_comment(merged->profile, merged->series.type);
        PPU_TRY(ppu_profile_check(merged->profile, err));
    }
    if (receiver->process) {
        PPU_TRY(receiver->process(receiver->context, merged, notes, err));
    }
    return ppu_finished_list_add(list, merged, err);
}

static bool has_anything_in_use(const struct ppu_profile *profile)
{
    for (size_t column = 0; column < profile->column_count; column++) {
        for (size_t i = 0; i < profile->samples.count && !ppu_column_is_alloc(profile, column);
             i++) {
            if (ppu_sample_values(profile, i)[column]) {
                return true;
            }
        }
    }
    return false;
}

bool ppu_become_allocations(struct ppu_finished *heap)
{
    bool has_allocations = ppu_type_keep_alloc_columns(heap->profile);
    if (has_allocations) {
        heap->series.type = heap->profile->declared_type = PPU_TYPE_HEAP_ALLOC;
        heap->gives_allocations = false;
    }
    return has_allocations;
}

static ppu_status split_heap(struct ppu_preparation *preparation, struct ppu_finished *heap,
                             struct ppu_finished_list *list, const struct ppu_notes *notes,
                             struct ppu_error *err)
{
    PPU_AUTO(ppu_finished_free) struct ppu_finished allocations = {0};
    PPU_TRY(ppu_finished_copy(heap, &allocations, err));
    ppu_become_allocations(&allocations);
    heap->gives_allocations = false;
    if (has_anything_in_use(heap->profile)) {
        PPU_TRY(hand_over(preparation, heap, list, notes, err));
    } else {
        ppu_note(notes,
                 "skipped the HEAP upload, because nothing is in use; sending HEAP_ALLOC only");
    }
    return hand_over(preparation, &allocations, list, notes, err);
}

static ppu_status refine(struct ppu_preparation *preparation, struct ppu_finished *merged,
                         const char *name, const struct ppu_notes *notes, struct ppu_error *err)
{
    const struct ppu_refine_options *options = &preparation->options->refine;
    const struct ppu_capture *capture = &preparation->job->capture;
    if (preparation->bases.count) {
        PPU_TRY(subtract_base(preparation, merged, name, notes, err));
    }
    merged->capture_name = capture->name;
    PPU_TRY(ppu_symbolize(preparation->symbolizer, merged->profile, notes, err));
    /* Only now, or a binary that the command itself built would seem too new for its profile. */
    if (capture->duration_nanos) {
        merged->profile->time_nanos = capture->time_nanos;
        merged->profile->duration_nanos = capture->duration_nanos;
    }
    PPU_TRY(ppu_profile_prune(&merged->profile, preparation->read.cancel, notes, err));
    PPU_TRY(ppu_profile_filter(&merged->profile, &options->filter, preparation->read.cancel, notes,
                               err));
    for (size_t i = 0; i < options->comments.count; i++) {
        ppu_profile_add_comment(merged->profile, ppu_bytes_of(options->comments.items[i]));
    }
    PPU_TRY(ppu_profile_escape_strings(merged->profile, notes, err));
    PPU_TRY(ppu_profile_check(merged->profile, err));
    return check_totals(merged->profile, err);
}

ppu_status ppu_refine(struct ppu_preparation *preparation, struct ppu_finished *merged,
                      struct ppu_finished_list *list, struct ppu_error *err)
{
    struct ppu_sources_text name = ppu_sources_text(&merged->sources);
    struct ppu_named_notes named;
    const struct ppu_notes *notes = ppu_named_notes(&named, &preparation->repeats, name.text);
    /* Several profiles keep the cores busy by themselves, but the first may be the only one. */
    merged->jobs = merged->order == 0 ? preparation->jobs : merged->jobs;
    PPU_TRY(refine(preparation, merged, name.text, notes, err));
    bool splits = preparation->receiver->uploads && merged->gives_allocations;
    return splits ? split_heap(preparation, merged, list, notes, err)
                  : hand_over(preparation, merged, list, notes, err);
}

ppu_status ppu_commit(struct ppu_preparation *preparation, struct ppu_finished_list *list,
                      struct ppu_error *err)
{
    for (size_t i = 0; i < list->count; i++) {
        PPU_TRY(
            preparation->receiver->commit(preparation->receiver->context, &list->items[i], err));
        preparation->committed++;
    }
    return PPU_OK;
}
