/* Adds up inputs. Flows go into one sum, and a growth is the later snapshot less the earlier one.
 * Levels go into a sum for each program, which ends as a mean and is added to the rest. */
#include "prepare/combine.h"

#include "profile/combine.h"
#include "profile/match.h"

/* Holds the snapshots of one program, added up, or the one that is picked so far. Their flows may
 * be in here too, which spares a copy. */
struct ppu_program {
    uint64_t name;
    struct ppu_merge merge;
    int64_t rank; /* The snapshot that is picked has this time or total. */
};

void ppu_combiner_free(struct ppu_combiner *combiner)
{
    for (size_t i = 0; i < combiner->programs.count; i++) {
        ppu_merge_free(&combiner->programs.items[i].merge);
    }
    free(combiner->programs.items);
    ppu_merge_free(&combiner->sum);
    *combiner = (struct ppu_combiner){0};
}

static bool picks_one(const struct ppu_combiner *combiner)
{
    return combiner->aggregate == PPU_AGGREGATE_LAST || combiner->aggregate == PPU_AGGREGATE_PEAK;
}

static bool goes_to_program(const struct ppu_combiner *combiner, unsigned columns)
{
    return (columns & PPU_LEVELS) && combiner->aggregate != PPU_AGGREGATE_SUM;
}

void ppu_combiner_match(const struct ppu_combiner *combiner, pthread_rwlock_t *lock,
                        const struct ppu_addend *addend)
{
    pthread_rwlock_rdlock(lock);
    const struct ppu_profile *target = combiner->sum.result;
    if (goes_to_program(combiner, addend->columns)) {
        /* A picked snapshot can be freed at any time. */
        bool has_one_mean = combiner->programs.count == 1 && !picks_one(combiner);
        target = has_one_mean ? combiner->programs.items[0].merge.result : NULL;
    }
    pthread_rwlock_unlock(lock);
    if (target) {
        ppu_profile_match(addend->profile, target, lock);
    }
}

/* Multiplies the columns of these kinds by `factor`, and the others by zero. */
static void keep_only(struct ppu_profile *profile, unsigned columns, int64_t factor)
{
    for (size_t i = 0; i < profile->column_count; i++) {
        unsigned kind = ppu_column_is_level(profile, i) ? PPU_LEVELS : PPU_FLOWS;
        ppu_column_multiply(profile, i, kind & columns ? factor : 0);
    }
}

static bool is_in_every_program(struct ppu_bytes name)
{
    return !name.size || ppu_bytes_starts(name, "runtime") || ppu_is_one_of(name, "main main.main");
}

/* Tells whether both have functions of their own, and none in common. */
static bool have_nothing_in_common(struct ppu_profile *result, const struct ppu_profile *input)
{
    PPU_AUTO(ppu_map_free) struct ppu_map own = {0};
    for (size_t i = 1; i < input->functions.count; i++) {
        struct ppu_bytes name = input->strings.items[input->functions.items[i].name];
        if (!is_in_every_program(name) && !ppu_map_put(&own, ppu_hash_text(name, 0), 1)) {
            return ppu_profile_fail(result, PPU_PROFILE_NO_MEMORY);
        }
    }
    bool result_has_own = false;
    for (size_t i = 1; i < result->functions.count && own.index.count; i++) {
        struct ppu_bytes name = result->strings.items[result->functions.items[i].name];
        if (ppu_map_has(&own, ppu_hash_text(name, 0))) {
            return false;
        }
        result_has_own |= !is_in_every_program(name);
    }
    return result_has_own;
}

/* Finds the program, or adds it. It is known by the name of its binary, and where that is missing
 * by its functions. */
static struct ppu_program *program_of(struct ppu_combiner *combiner, uint64_t name,
                                      const struct ppu_profile *profile)
{
    struct ppu_program *all = combiner->programs.items;
    for (size_t i = 0; name && i < combiner->programs.count; i++) {
        if (all[i].name == name) {
            return &all[i];
        }
    }
    for (size_t i = 0; i < combiner->programs.count; i++) {
        if ((!name || !all[i].name) && !have_nothing_in_common(all[i].merge.result, profile)) {
            all[i].name = name ? name : all[i].name;
            return &all[i];
        }
    }
    return PPU_PUSH(combiner->programs, (struct ppu_program){.name = name})
               ? &combiner->programs.items[combiner->programs.count - 1]
               : NULL;
}

static ppu_status add_levels(struct ppu_combiner *combiner, const struct ppu_input *input,
                             struct ppu_profile *profile, const struct ppu_notes *notes,
                             struct ppu_error *err)
{
    struct ppu_program *program = program_of(combiner, input->evidence.program, profile);
    if (!program) {
        return ppu_out_of_memory(err);
    }
    int64_t rank =
        combiner->aggregate == PPU_AGGREGATE_LAST ? input->time_nanos : input->evidence.level;
    if (picks_one(combiner) && program->merge.result) {
        bool wins = rank > program->rank ||
                    (rank == program->rank && combiner->aggregate == PPU_AGGREGATE_LAST);
        if (!wins) {
            return PPU_OK;
        }
        ppu_merge_free(&program->merge);
    }
    program->rank = rank;
    return ppu_merge_add(&program->merge, profile, input->name, notes, err);
}

static ppu_status add(struct ppu_combiner *combiner, const struct ppu_addend *addend,
                      const struct ppu_notes *notes, struct ppu_error *err)
{
    const struct ppu_input *input = addend->input;
    struct ppu_profile *profile = addend->profile;
    unsigned columns = addend->columns;
    if (picks_one(combiner) && columns == (PPU_LEVELS | PPU_FLOWS)) {
        /* The flows count even if another snapshot is picked. */
        PPU_AUTO_PROFILE *flows = NULL;
        PPU_TRY(ppu_profile_copy(profile, &flows, err));
        keep_only(flows, PPU_FLOWS, 1);
        PPU_TRY(ppu_merge_add(&combiner->sum, flows, input->name, notes, err));
        columns = PPU_LEVELS;
    }
    if (columns != input->columns) {
        keep_only(profile, columns, 1);
        profile->duration_nanos = columns & PPU_FLOWS ? profile->duration_nanos : 0;
    }
    if (goes_to_program(combiner, columns)) {
        return add_levels(combiner, input, profile, notes, err);
    }
    return ppu_merge_add(&combiner->sum, profile, input->name, notes, err);
}

/* Every part of the result is merged in the end, so an input must suit them all. */
static ppu_status check_columns(const struct ppu_combiner *combiner,
                                const struct ppu_addend *addend, struct ppu_error *err)
{
    if (!ppu_type_is_level(addend->input->series.type)) {
        return PPU_OK;
    }
    const struct ppu_merge *first =
        combiner->programs.count ? &combiner->programs.items[0].merge : &combiner->sum;
    return ppu_merge_check_columns(first, addend->profile, addend->input->name, err);
}

ppu_status ppu_combiner_add(struct ppu_combiner *combiner, const struct ppu_addend *addend,
                            const struct ppu_notes *notes, struct ppu_error *err)
{
    PPU_TRY(check_columns(combiner, addend, err));
    ppu_status status = add(combiner, addend, notes, err);
    if (status != PPU_OK) {
        /* A merge that refuses an input for its columns is left as it was. */
        const struct ppu_profile *sum = combiner->sum.result;
        combiner->is_spoiled =
            status != PPU_BAD_PROFILE || combiner->programs.count || !sum || sum->fault;
        return status;
    }
    combiner->has_flows |= (addend->columns & PPU_FLOWS) != 0;
    if (addend->baseline) {
        keep_only(addend->baseline, PPU_FLOWS, -1);
        addend->baseline->time_nanos = 0;
        combiner->has_growth = combiner->is_spoiled = true;
        PPU_TRY(ppu_profile_check(addend->baseline, err));
        PPU_TRY(ppu_merge_add(&combiner->sum, addend->baseline, addend->input->name, NULL, err));
        combiner->is_spoiled = false;
    }
    return PPU_OK;
}

static void take_mean(struct ppu_merge *merge)
{
    struct ppu_profile *profile = merge->result;
    for (size_t i = 0; merge->input_count > 1 && i < profile->column_count; i++) {
        if (ppu_column_is_level(profile, i)) {
            ppu_column_scale(profile, i, 1.0L / (long double)merge->input_count);
        }
    }
    /* If the profile has flows, the duration is theirs, and so stays a sum. */
    if (ppu_profile_count_levels(profile) == profile->column_count) {
        profile->duration_nanos /= (int64_t)merge->input_count;
    }
}

static void drop_flows(struct ppu_profile *profile)
{
    size_t levels[PPU_MAX_COLUMNS];
    size_t count = 0;
    for (size_t i = 0; i < profile->column_count; i++) {
        if (ppu_column_is_level(profile, i)) {
            levels[count++] = i;
        }
    }
    if (count && count < profile->column_count) {
        ppu_columns_select(profile, levels, count);
    }
}

ppu_status ppu_combiner_take(struct ppu_combiner *combiner, struct ppu_profile **result,
                             const struct ppu_notes *notes, struct ppu_error *err)
{
    struct ppu_merge *sum = &combiner->sum;
    for (size_t i = 0; i < combiner->programs.count; i++) {
        struct ppu_merge *merge = &combiner->programs.items[i].merge;
        take_mean(merge);
        PPU_TRY(ppu_profile_check(merge->result, err));
        if (sum->result) {
            /* That programs differ is in the result's own note. */
            sum->noted_binaries = true;
            PPU_TRY(ppu_merge_add(sum, merge->result, merge->first_name, notes, err));
        } else {
            PPU_SWAP(*sum, *merge);
        }
        ppu_merge_free(merge);
    }
    if (!(*result = PPU_TAKE(sum->result))) {
        return PPU_OK;
    }
    ppu_profile_forget_indexes(*result);
    if (!combiner->has_flows) {
        drop_flows(*result);
    }
    /* A stack that did not grow is left with zeros. */
    return combiner->has_growth ? ppu_profile_compact(result, err)
                                : ppu_profile_check(*result, err);
}
