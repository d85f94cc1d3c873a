/* Shrinks a profile until it fits the upload limit, and never changes a total. Labels and
 * addresses go first. If that is not enough, the lightest frames of the call tree (stack_tree.h)
 * are cut off, and their weight goes to their callers. The compressed size cannot be foreseen,
 * so the number of frames to keep is found by trying. */
#include "profile/columns.h"
#include "profile/combine.h"
#include "profile/pack.h"
#include "profile/stack_tree.h"

#include <math.h>

enum { MOST_TRIES = 40, ENOUGH_TRIES = 6, SMALL_LIMIT = 2 * 1024 * 1024 };

struct fitting {
    const struct ppu_fit_options *options;
    struct ppu_profile *profile;
    const struct ppu_stack_tree *tree;
    size_t light_frame; /* Stacks that lose all get "(light stacks)", which is here in `frames`. */
};

struct attempt {
    struct ppu_profile folded; /* It owns its samples and values, and borrows the other tables. */
    struct ppu_buffer packed;
    double moved_share;
    size_t moved_stacks;
};

static void drop_attempt(struct attempt *attempt)
{
    free(attempt->folded.samples.items);
    free(attempt->folded.values.items);
    ppu_buffer_free(&attempt->packed);
}

static ppu_status fold(const struct fitting *fitting, size_t wanted, struct attempt *attempt,
                       struct ppu_error *err)
{
    const struct ppu_profile *profile = fitting->profile;
    struct ppu_profile *folded = &attempt->folded;
    *folded = *profile;
    memset(&folded->samples, 0, sizeof folded->samples);
    memset(&folded->values, 0, sizeof folded->values);
    /* This numbers from 1 the sample that ends on each branch. The last is for emptied stacks. */
    size_t branch_count = fitting->tree->branches.count;
    PPU_AUTO_FREE uint32_t *numbers = ppu_calloc(branch_count + 1, sizeof *numbers);
    if (!numbers || !PPU_RESERVE(folded->samples, profile->samples.count) ||
        !PPU_RESERVE(folded->values, profile->values.count)) {
        return ppu_out_of_memory(err);
    }
    struct ppu_tree_cutoff cutoff = ppu_stack_tree_cutoff(fitting->tree, wanted);
    double all = 0;
    double moved = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        struct ppu_sample sample = profile->samples.items[i];
        struct ppu_tree_place place = ppu_stack_tree_cut(fitting->tree, cutoff, i);
        uint32_t lost = sample.depth - place.depth;
        bool loses_all = lost && !place.depth;
        uint32_t *number = &numbers[loses_all ? branch_count : place.branch];
        if (!*number) {
            memset(ppu_sample_values(folded, folded->samples.count), 0,
                   profile->column_count * sizeof(int64_t));
            folded->values.count += profile->column_count;
            folded->samples.items[folded->samples.count++] =
                loses_all ? (struct ppu_sample){fitting->light_frame, 1, 0}
                          : (struct ppu_sample){sample.first_frame + lost, place.depth, 0};
            *number = (uint32_t)folded->samples.count;
        }
        ppu_sample_add(folded, *number - 1, ppu_sample_values(profile, i));
        double weight = fabs((double)ppu_sample_values(profile, i)[fitting->options->column]);
        all += weight;
        moved += lost ? weight : 0;
        attempt->moved_stacks += lost != 0;
    }
    attempt->moved_share = all > 0 ? moved / all : 0;
    return ppu_profile_pack_unstamped(folded, fitting->options->jobs, &attempt->packed, err);
}

/* Searches for the most frames that fit, by interpolating between the sizes seen so far. */
static ppu_status fold_to_fit(struct ppu_profile *profile, const struct ppu_fit_options *options,
                              size_t full_size, struct attempt *best, struct ppu_error *err)
{
    PPU_AUTO(ppu_stack_tree_free) struct ppu_stack_tree tree = {0};
    uint32_t rest = ppu_profile_frame(profile, PPU_LITERAL("(light stacks)"), PPU_LITERAL(""), 0);
    struct fitting fitting = {options, profile, &tree, .light_frame = profile->frames.count};
    if (!PPU_PUSH(profile->frames, rest)) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(ppu_stack_tree_build(&tree, profile, options->column, err));
    size_t limit = options->limit;
    /* A try costs as much as the limit, so a small one can afford many, and end closer to it. */
    bool is_cheap = limit < SMALL_LIMIT;
    size_t close_enough = limit - limit / (is_cheap ? 100 : 20);
    /* The number of frames to keep lies from `fewest` up to before `too_many`. */
    size_t fewest = 0;
    size_t too_many = tree.frame_count;
    for (unsigned tries = 0; tries < (best->packed.size && !is_cheap ? ENOUGH_TRIES : MOST_TRIES) &&
                             fewest < too_many && best->packed.size < close_enough;
         tries++) {
        double share =
            0.97 * (double)(limit - best->packed.size) / (double)(full_size - best->packed.size);
        share = tries >= ENOUGH_TRIES - 2 ? fmin(share, 0.5) : share;
        size_t wanted = fewest + (size_t)(share * (double)(too_many - fewest));
        PPU_AUTO(drop_attempt) struct attempt attempt = {0};
        PPU_TRY(ppu_cancel_check(options->cancel, err));
        PPU_TRY(fold(&fitting, wanted, &attempt, err));
        if (attempt.packed.size > limit) {
            too_many = wanted;
            full_size = attempt.packed.size;
        } else {
            fewest = wanted + 1;
            PPU_SWAP(*best, attempt);
        }
    }
    return best->packed.size ? PPU_OK
                             : ppu_fail(err, PPU_LIMIT, "raise -max_upload_size",
                                        "the profile cannot be fitted into %zu bytes", limit);
}

/* An address is kept where it is all that a frame has. */
static void drop_labels_and_addresses(struct ppu_profile *profile)
{
    for (size_t i = 0; i < profile->samples.count; i++) {
        profile->samples.items[i].label_set = 0;
    }
    for (size_t i = 1; i < profile->locations.count; i++) {
        struct ppu_location *location = &profile->locations.items[i];
        location->address = location->line_count ? 0 : location->address;
    }
}

ppu_status ppu_profile_fit(struct ppu_profile **profile, const struct ppu_fit_options *options,
                           struct ppu_buffer *out, const struct ppu_notes *notes,
                           struct ppu_error *err)
{
    struct ppu_short_text limit_text = ppu_amount_text((int64_t)options->limit, "bytes");
    drop_labels_and_addresses(*profile);
    PPU_TRY(ppu_profile_compact(profile, err));
    ppu_profile_forget_indexes(*profile);
    PPU_TRY(ppu_profile_pack_unstamped(*profile, options->jobs, out, err));
    if (out->size <= options->limit) {
        ppu_note(notes,
                 "to fit the upload limit of %s, dropped labels and addresses; 0%% of the "
                 "weight moved and totals are unchanged",
                 limit_text.text);
        return PPU_OK;
    }
    PPU_AUTO(drop_attempt) struct attempt best = {0};
    size_t full_size = out->size;
    ppu_buffer_free(out);
    PPU_TRY(fold_to_fit(*profile, options, full_size, &best, err));
    ppu_note(notes,
             "to fit the upload limit of %s, dropped labels and addresses, and folded the "
             "%zu lightest of %zu stacks into their callers; %.3g%% of the weight moved and "
             "totals are unchanged",
             limit_text.text, best.moved_stacks, (*profile)->samples.count, 100 * best.moved_share);
    PPU_SWAP((*profile)->samples, best.folded.samples);
    PPU_SWAP((*profile)->values, best.folded.values);
    *out = ppu_buffer_take(&best.packed);
    return ppu_profile_compact(profile, err);
}
