#include "profile/columns.h"
#include "profile/combine.h"
#include "profile/pack.h"

#include <math.h>

enum { MOST_TRIES = 40, ENOUGH_TRIES = 6 };

/* The call tree. Node 0 is the root; a node comes after its parent and never outweighs it. */
struct node {
    uint32_t parent;
    uint32_t location;
    float weight;
};

struct tree {
    PPU_ARRAY(struct node) nodes;
    uint32_t *leaf_of_sample;
    bool *kept;
};

static void drop_tree(struct tree *tree)
{
    free(tree->nodes.items);
    free(tree->leaf_of_sample);
    free(tree->kept);
}

/* 0 when out of memory. */
static uint32_t child_of(struct tree *tree, struct ppu_index *index, uint32_t parent,
                         uint32_t location)
{
    if (!ppu_index_reserve(index, 1)) {
        return 0;
    }
    struct ppu_probe probe = ppu_index_probe(index, ppu_hash_pair(parent, location));
    uint32_t id;
    while (ppu_index_next(index, &probe, &id)) {
        if (tree->nodes.items[id].parent == parent && tree->nodes.items[id].location == location) {
            return id;
        }
    }
    id = (uint32_t)tree->nodes.count;
    if (!PPU_PUSH(tree->nodes, (struct node){parent, location, 0})) {
        return 0;
    }
    ppu_index_insert(index, &probe, id);
    return id;
}

static double weight_of(const struct ppu_profile *profile, size_t sample, size_t column)
{
    return fabs((double)ppu_sample_values(profile, sample)[column]);
}

static ppu_status build_tree(const struct ppu_profile *profile, size_t column, struct tree *tree,
                             struct ppu_error *err)
{
    PPU_AUTO(ppu_index_free) struct ppu_index index = {0};
    tree->leaf_of_sample = ppu_calloc(profile->samples.count, sizeof *tree->leaf_of_sample);
    if (!tree->leaf_of_sample || !PPU_PUSH(tree->nodes, (struct node){0})) {
        return ppu_out_of_memory(err);
    }
    for (size_t i = 0; i < profile->samples.count; i++) {
        uint32_t node = 0;
        for (size_t depth = profile->samples.items[i].depth; depth-- > 0;) {
            node = child_of(tree, &index, node, ppu_sample_frames(profile, i)[depth]);
            if (!node) {
                return ppu_out_of_memory(err);
            }
        }
        tree->leaf_of_sample[i] = node;
        tree->nodes.items[node].weight += (float)weight_of(profile, i, column);
    }
    for (size_t id = tree->nodes.count; id-- > 1;) {
        tree->nodes.items[tree->nodes.items[id].parent].weight += tree->nodes.items[id].weight;
    }
    tree->kept = ppu_calloc(tree->nodes.count, sizeof *tree->kept);
    return tree->kept ? PPU_OK : ppu_out_of_memory(err);
}

/* Floats that are not negative order as their bits do. */
static uint32_t rank_of(const struct node *node)
{
    uint32_t bits;
    memcpy(&bits, &node->weight, sizeof bits);
    return bits;
}

/* Marks the `wanted` heaviest nodes. Of equal ones the earlier win, so callers are always kept. */
static void keep_heaviest(struct tree *tree, size_t wanted)
{
    uint32_t threshold = 0;
    for (int shift = 24; shift >= 0; shift -= 8) {
        size_t counts[256] = {0};
        for (size_t id = 0; id < tree->nodes.count; id++) {
            uint32_t rank = rank_of(&tree->nodes.items[id]) >> shift;
            counts[rank & 0xff] += rank >> 8 == threshold;
        }
        uint32_t digit = 255;
        for (; digit > 0 && counts[digit] < wanted; digit--) {
            wanted -= counts[digit];
        }
        threshold = threshold << 8 | digit;
    }
    for (size_t id = 0; id < tree->nodes.count; id++) {
        uint32_t rank = rank_of(&tree->nodes.items[id]);
        tree->kept[id] = rank > threshold || (rank == threshold && wanted > 0);
        wanted -= rank == threshold && wanted > 0;
    }
}

struct attempt {
    struct ppu_profile *profile;
    struct ppu_buffer packed;
    double moved_share;
    size_t moved_stacks;
};

static void drop_attempt(struct attempt *attempt)
{
    ppu_profile_free(attempt->profile);
    ppu_buffer_free(&attempt->packed);
    *attempt = (struct attempt){0};
}

/* `spare_frame` is a position in the frame pool that stands in for a stack of which nothing is
 * kept. */
static ppu_status fold(const struct ppu_profile *profile, size_t column, const struct tree *tree,
                       size_t spare_frame, struct attempt *attempt, struct ppu_error *err)
{
    PPU_AUTO_FREE struct ppu_sample *samples = ppu_calloc(profile->samples.count, sizeof *samples);
    if (!samples) {
        return ppu_out_of_memory(err);
    }
    double all = 0;
    double moved = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        samples[i] = profile->samples.items[i];
        for (uint32_t node = tree->leaf_of_sample[i]; node && !tree->kept[node];
             node = tree->nodes.items[node].parent) {
            samples[i].first_frame++;
            samples[i].depth--;
        }
        bool shortened = samples[i].depth < profile->samples.items[i].depth;
        if (shortened && samples[i].depth == 0) {
            samples[i].first_frame = spare_frame;
            samples[i].depth = 1;
        }
        all += weight_of(profile, i, column);
        moved += shortened ? weight_of(profile, i, column) : 0;
        attempt->moved_stacks += shortened;
    }
    attempt->moved_share = all > 0 ? moved / all : 0;
    struct ppu_profile view = *profile;
    view.samples.items = samples;
    PPU_TRY(ppu_profile_copy(&view, &attempt->profile, err));
    ppu_profile_forget_indexes(attempt->profile);
    return ppu_profile_pack_unstamped(attempt->profile, &attempt->packed, err);
}

/* Searches for the most nodes that fit, by interpolating between the sizes seen so far. */
static ppu_status fold_to_fit(struct ppu_profile *profile, size_t column, size_t full_size,
                              size_t limit, struct attempt *best, const struct ppu_cancel *cancel,
                              struct ppu_error *err)
{
    PPU_AUTO(drop_tree) struct tree tree = {0};
    PPU_TRY(build_tree(profile, column, &tree, err));
    uint32_t rest = ppu_profile_frame(profile, PPU_LITERAL("(light stacks)"), PPU_LITERAL(""), 0);
    if (!PPU_PUSH(profile->frames, rest)) {
        return ppu_out_of_memory(err);
    }
    size_t fitting = 0;
    size_t too_many = tree.nodes.count;
    for (unsigned tries = 0; tries < (best->profile ? ENOUGH_TRIES : MOST_TRIES) &&
                             fitting + 1 < too_many && best->packed.size < limit - limit / 20;
         tries++) {
        double share =
            0.97 * (double)(limit - best->packed.size) / (double)(full_size - best->packed.size);
        share = tries >= ENOUGH_TRIES - 2 ? fmin(share, 0.5) : share;
        size_t wanted =
            fitting + PPU_MAX((size_t)1, (size_t)(share * (double)(too_many - fitting)));
        keep_heaviest(&tree, wanted);
        PPU_AUTO(drop_attempt) struct attempt attempt = {0};
        PPU_TRY(ppu_cancel_check(cancel, err));
        PPU_TRY(fold(profile, column, &tree, profile->frames.count - 1, &attempt, err));
        if (attempt.packed.size > limit) {
            too_many = wanted;
            full_size = attempt.packed.size;
        } else {
            fitting = wanted;
            struct attempt worse = *best;
            *best = attempt;
            attempt = worse;
        }
    }
    return best->profile ? PPU_OK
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

ppu_status ppu_profile_fit(struct ppu_profile **profile, size_t column, size_t limit,
                           struct ppu_buffer *out, const struct ppu_cancel *cancel,
                           const struct ppu_notes *notes, struct ppu_error *err)
{
    struct ppu_short_text limit_text = ppu_amount_text((int64_t)limit, "bytes");
    drop_labels_and_addresses(*profile);
    PPU_TRY(ppu_profile_compact(profile, err));
    PPU_TRY(ppu_profile_pack_unstamped(*profile, out, err));
    if (out->size <= limit) {
        ppu_note(notes,
                 "to fit the upload limit of %s, dropped labels and addresses; 0%% of the "
                 "weight moved and totals are unchanged",
                 limit_text.text);
        return PPU_OK;
    }
    PPU_AUTO(drop_attempt) struct attempt best = {0};
    PPU_TRY(fold_to_fit(*profile, column, out->size, limit, &best, cancel, err));
    ppu_note(notes,
             "to fit the upload limit of %s, dropped labels and addresses, and folded the "
             "%zu lightest of %zu stacks into their callers; %.3g%% of the weight moved and "
             "totals are unchanged",
             limit_text.text, best.moved_stacks, (*profile)->samples.count, 100 * best.moved_share);
    ppu_profile_free(*profile);
    *profile = PPU_TAKE(best.profile);
    ppu_buffer_free(out);
    *out = ppu_buffer_take(&best.packed);
    return PPU_OK;
}
