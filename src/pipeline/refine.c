/* The steps between a merged profile and its consumer. */
#include "pipeline/stages.h"
#include "profile/combine.h"
#include "profile/health.h"
#include "profile/subtract.h"

static const struct ppu_sum *base_for(const struct ppu_run *run, const struct ppu_result *result)
{
    const struct ppu_sum *found = NULL;
    for (size_t i = 0; i < run->bases.count; i++) {
        const struct ppu_result *base = &run->bases.items[i].head;
        if (base->type == result->type &&
            (base->variant == result->variant || !base->variant || !result->variant)) {
            found = !found || base->variant == result->variant ? &run->bases.items[i] : found;
        }
    }
    return found;
}

static ppu_status subtract_base(const struct ppu_run *run, struct ppu_result *result,
                                const char *name, const struct ppu_notes *notes,
                                struct ppu_error *err)
{
    const struct ppu_sum *base = base_for(run, result);
    if (!base) {
        const struct ppu_result *other = &run->bases.items[0].head;
        return ppu_fail(err, PPU_BAD_PROFILE, "give a base of the same type",
                        "it is a %s%s%s profile, but the base %s is %s%s%s",
                        ppu_variant_name(result->variant), result->variant ? " " : "",
                        ppu_type_name(result->type), other->sources.items[0],
                        ppu_variant_name(other->variant), other->variant ? " " : "",
                        ppu_type_name(other->type));
    }
    struct ppu_subtraction how = {.name = name,
                                  .base_name = base->head.sources.items[0],
                                  .label_base = run->options->diff_base.count > 0,
                                  .normalize = run->options->normalize};
    struct ppu_profile *difference = NULL;
    PPU_TRY(
        ppu_profile_subtract(result->profile, base->merge.result, &how, &difference, notes, err));
    ppu_profile_free(result->profile);
    result->profile = difference;
    return run->options->journal
               ? ppu_digest_extend(&result->digest, ppu_digest_bytes(&base->head.digest), err)
               : PPU_OK;
}

/* -sample_index takes a name, as pprof does, or a position from 0. */
static ppu_status choose_column(const struct ppu_run *run, struct ppu_result *result,
                                struct ppu_error *err)
{
    struct ppu_profile *profile = result->profile;
    const char *wanted = run->options->sample_index;
    size_t decisive = ppu_type_guess(profile).column;
    if (!wanted) {
        bool shows_in_use = run->consumer->splits_heap && result->type == PPU_TYPE_HEAP;
        result->column = shows_in_use ? decisive : ppu_column_default(profile, decisive);
        return PPU_OK;
    }
    bool is_number = *wanted && !wanted[strspn(wanted, "0123456789")];
    result->column = is_number ? strtoul(wanted, NULL, 10) : ppu_column_find(profile, wanted);
    if (result->column >= profile->column_count) {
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

static ppu_status hand_over(struct ppu_run *run, struct ppu_result *result,
                            struct ppu_results *finished, const struct ppu_notes *notes,
                            struct ppu_error *err)
{
    const struct ppu_consumer *consumer = run->consumer;
    PPU_TRY(choose_column(run, result, err));
    if (consumer->process) {
        PPU_TRY(consumer->process(consumer->context, result, notes, err));
    }
    return ppu_results_add(finished, result, err);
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

static ppu_status split_heap(struct ppu_run *run, struct ppu_result *heap,
                             struct ppu_results *finished, const struct ppu_notes *notes,
                             struct ppu_error *err)
{
    PPU_AUTO(ppu_result_free) struct ppu_result allocations = *heap;
    allocations.profile = NULL;
    allocations.sources = (struct ppu_source_names){0};
    allocations.type = PPU_TYPE_HEAP_ALLOC;
    for (size_t i = 0; i < heap->sources.count; i++) {
        if (!PPU_PUSH(allocations.sources, heap->sources.items[i])) {
            return ppu_out_of_memory(err);
        }
    }
    PPU_TRY(ppu_profile_copy(heap->profile, &allocations.profile, err));
    ppu_type_keep_alloc_columns(allocations.profile);
    allocations.profile->declared_type = PPU_TYPE_HEAP_ALLOC;
    if (has_anything_in_use(heap->profile)) {
        PPU_TRY(hand_over(run, heap, finished, notes, err));
    } else {
        ppu_note(notes,
                 "skipped the HEAP upload, because nothing is in use; sending HEAP_ALLOC only");
    }
    return hand_over(run, &allocations, finished, notes, err);
}

static ppu_status refine(struct ppu_run *run, struct ppu_result *result, const char *name,
                         const struct ppu_notes *notes, struct ppu_error *err)
{
    const struct ppu_options *options = run->options;
    if (run->bases.count) {
        PPU_TRY(subtract_base(run, result, name, notes, err));
    }
    if (options->capture_nanos) {
        result->profile->duration_nanos = options->capture_nanos;
    }
    PPU_TRY(ppu_symbolize(run->symbolizer, result->profile, notes, err));
    PPU_TRY(ppu_profile_prune(&result->profile, notes, err));
    PPU_TRY(ppu_profile_filter(&result->profile, &options->filter, notes, err));
    for (size_t i = 0; i < options->comments.count; i++) {
        ppu_profile_add_comment(result->profile, ppu_bytes_of(options->comments.items[i]));
    }
    PPU_TRY(ppu_profile_escape_strings(result->profile, notes, err));
    PPU_TRY(ppu_profile_check(result->profile, err));
    PPU_TRY(check_totals(result->profile, err));
    return options->inspect ? options->inspect(options->inspect_context, result->profile, err)
                            : PPU_OK;
}

ppu_status ppu_refine(struct ppu_run *run, struct ppu_result *result, struct ppu_results *finished,
                      struct ppu_error *err)
{
    struct ppu_sources_text name = ppu_sources_text(&result->sources);
    struct ppu_named_notes named;
    const struct ppu_notes *notes = ppu_named_notes(&named, &run->repeats, name.text);
    PPU_TRY(refine(run, result, name.text, notes, err));
    const struct ppu_profile *profile = result->profile;
    bool splits = run->consumer->splits_heap && !run->forced_type &&
                  result->type == PPU_TYPE_HEAP &&
                  ppu_column_is_alloc(profile, ppu_column_default(profile, PPU_NO_COLUMN));
    return splits ? split_heap(run, result, finished, notes, err)
                  : hand_over(run, result, finished, notes, err);
}

ppu_status ppu_run_commit(struct ppu_run *run, struct ppu_results *finished, struct ppu_error *err)
{
    for (size_t i = 0; i < finished->count; i++) {
        PPU_TRY(run->consumer->commit(run->consumer->context, &finished->items[i], err));
        run->committed++;
    }
    return PPU_OK;
}
