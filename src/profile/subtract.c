/* Subtracts as pprof does: the base is negated and then merged, so stacks that are equal on both
 * sides drop out. Under -diff_base the base's samples get a label, which keeps the sides apart. */
#include "profile/subtract.h"

#include "profile/combine.h"
#include "profile/merge.h"
#include "profile/type.h"

static ppu_status normalize(struct ppu_profile *profile, const struct ppu_profile *base,
                            const struct ppu_notes *notes, struct ppu_error *err)
{
    for (size_t i = 0; i < profile->column_count; i++) {
        size_t in_base = ppu_column_find(base, ppu_column_name(profile, i));
        int64_t total;
        int64_t base_total;
        if (in_base == PPU_NO_COLUMN) {
            continue;
        }
        if (!ppu_column_total(profile, i, &total) ||
            !ppu_column_total(base, in_base, &base_total)) {
            ppu_profile_fail(profile, PPU_PROFILE_OVERFLOW);
            break;
        }
        long double ours = ppu_column_amount(profile, i);
        ppu_column_scale(profile, i, total ? ppu_column_amount(base, in_base) / ours : 0);
    }
    ppu_note(notes, "-normalize scaled each column to the base's total");
    return ppu_profile_check(profile, err);
}

ppu_status ppu_sample_add_label(struct ppu_profile *profile, size_t sample, struct ppu_label label,
                                struct ppu_error *err)
{
    struct ppu_label_set set = profile->label_sets.items[profile->samples.items[sample].label_set];
    PPU_AUTO_FREE struct ppu_label *labels = ppu_calloc((size_t)set.count + 1, sizeof *labels);
    if (!labels) {
        return ppu_out_of_memory(err);
    }
    memcpy(labels, profile->labels.items + set.first, set.count * sizeof *labels);
    labels[set.count] = label;
    profile->samples.items[sample].label_set =
        ppu_profile_label_set(profile, labels, (size_t)set.count + 1);
    return PPU_OK;
}

static ppu_status label_as_base(struct ppu_profile *base, struct ppu_error *err)
{
    struct ppu_label mark = {.key = ppu_profile_cstring(base, "pprof::base")};
    mark.text = ppu_profile_cstring(base, "true");
    for (size_t i = 0; i < base->samples.count; i++) {
        PPU_TRY(ppu_sample_add_label(base, i, mark, err));
    }
    return PPU_OK;
}

static bool is_earlier_snapshot(const struct ppu_profile *base, const struct ppu_profile *profile)
{
    bool cumulative = false;
    for (size_t i = 0; i < profile->column_count; i++) {
        struct ppu_short_text word = ppu_column_word(ppu_column_name(profile, i));
        cumulative |= ppu_column_is_alloc(profile, i) ||
                      ppu_is_one_of(ppu_bytes_of(word.text), "contentions delay");
    }
    return cumulative && base->time_nanos > 0 && base->time_nanos < profile->time_nanos;
}

ppu_status ppu_profile_subtract(const struct ppu_profile *profile, const struct ppu_profile *base,
                                const struct ppu_subtraction *how, struct ppu_profile **difference,
                                const struct ppu_notes *notes, struct ppu_error *err)
{
    PPU_AUTO_PROFILE *added = NULL;
    PPU_AUTO_PROFILE *taken = NULL;
    PPU_TRY(ppu_profile_copy(profile, &added, err));
    PPU_TRY(ppu_profile_copy(base, &taken, err));
    if (how->normalize) {
        PPU_TRY(normalize(added, base, notes, err));
    }
    for (size_t i = 0; i < taken->column_count; i++) {
        ppu_column_multiply(taken, i, -1);
    }
    if (how->label_base) {
        PPU_TRY(label_as_base(taken, err));
    }
    PPU_TRY(ppu_profile_check(taken, err));
    PPU_AUTO(ppu_merge_free) struct ppu_merge merge = {0};
    PPU_TRY(ppu_merge_add(&merge, added, how->name, notes, err));
    PPU_TRY(ppu_merge_add(&merge, taken, how->base_name, notes, err));
    merge.result->time_nanos = profile->time_nanos;
    merge.result->duration_nanos = is_earlier_snapshot(base, profile)
                                       ? profile->time_nanos - base->time_nanos
                                       : profile->duration_nanos;
    return ppu_profile_copy(merge.result, difference, err);
}
