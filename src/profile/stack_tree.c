/* Builds the tree by following each stack from its root, and splitting a branch where the stack
 * leaves it. No branch outranks its parent, so keeping the highest ranks always leaves a tree. */
#include "profile/stack_tree.h"

#include <math.h>

void ppu_stack_tree_free(struct ppu_stack_tree *tree)
{
    free(tree->branches.items);
    free(tree->leaves);
}

static uint32_t frame_at(const uint32_t *stack_end, uint32_t depth)
{
    return *(stack_end - 1 - depth);
}

static uint32_t add_branch(struct ppu_stack_tree *tree, struct ppu_branch branch)
{
    tree->branches.items[tree->branches.count] = branch;
    return (uint32_t)tree->branches.count++;
}

/* Makes the upper part of a branch one of its own, and returns that. Here and below, `children`
 * finds a branch by its parent and first frame. */
static uint32_t split(struct ppu_stack_tree *tree, struct ppu_index *children,
                      const struct ppu_probe *found, uint32_t id, uint32_t depth)
{
    struct ppu_branch *lower = &tree->branches.items[id];
    struct ppu_branch upper = *lower;
    upper.end = depth;
    lower->parent = add_branch(tree, upper);
    lower->first_frame = frame_at(lower->stack_end, depth);
    ppu_index_replace(children, found, lower->parent);
    ppu_index_add(children, ppu_hash_pair(lower->parent, lower->first_frame), id);
    return lower->parent;
}

/* `rest` is what is left of a stack, as a branch. Returns its longest start that the tree has as a
 * child of rest.parent, after adding or splitting one if need be. */
static inline uint32_t step_down(struct ppu_stack_tree *tree, struct ppu_index *children,
                                 struct ppu_branch rest)
{
    uint32_t start = tree->branches.items[rest.parent].end;
    rest.first_frame = frame_at(rest.stack_end, start);
    struct ppu_probe probe =
        ppu_index_probe(children, ppu_hash_pair(rest.parent, rest.first_frame));
    for (uint32_t id; ppu_index_next(children, &probe, &id);) {
        const struct ppu_branch *branch = &tree->branches.items[id];
        if (branch->parent == rest.parent && branch->first_frame == rest.first_frame) {
            uint32_t shared = start + 1;
            while (shared < PPU_MIN(branch->end, rest.end) &&
                   frame_at(rest.stack_end, shared) == frame_at(branch->stack_end, shared)) {
                shared++;
            }
            return shared == branch->end ? id : split(tree, children, &probe, id, shared);
        }
    }
    uint32_t id = add_branch(tree, rest);
    ppu_index_insert(children, &probe, id);
    tree->frame_count += rest.end - start;
    return id;
}

ppu_status ppu_stack_tree_build(struct ppu_stack_tree *tree, const struct ppu_profile *profile,
                                size_t column, struct ppu_error *err)
{
    enum { MOST_NEW_BRANCHES = 2 }; /* One sample may add a split, and its own end. */
    PPU_AUTO(ppu_index_free) struct ppu_index children = {0};
    tree->leaves = ppu_calloc(profile->samples.count, sizeof *tree->leaves);
    if (!tree->leaves || !PPU_PUSH(tree->branches, (struct ppu_branch){0}) ||
        !ppu_index_reserve(&children, profile->samples.count)) {
        return ppu_out_of_memory(err);
    }
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        if (!PPU_RESERVE(tree->branches, MOST_NEW_BRANCHES) ||
            !ppu_index_reserve(&children, MOST_NEW_BRANCHES)) {
            return ppu_out_of_memory(err);
        }
        float weight = fabsf((float)ppu_sample_values(profile, i)[column]);
        uint32_t depth = profile->samples.items[i].depth;
        struct ppu_branch rest = {
            .stack_end = ppu_sample_frames(profile, i) + depth, .sample = i, .end = depth};
        while (tree->branches.items[rest.parent].end < depth) {
            rest.parent = step_down(tree, &children, rest);
            tree->branches.items[rest.parent].weight += weight;
        }
        tree->leaves[i] = rest.parent;
    }
    return PPU_OK;
}

/* Floats that are not negative order as their bits do. */
static uint64_t rank_of(const struct ppu_branch *branch)
{
    uint32_t bits;
    memcpy(&bits, &branch->weight, sizeof bits);
    return (uint64_t)bits << 32 | (UINT32_MAX - branch->sample);
}

static uint32_t start_of(const struct ppu_stack_tree *tree, const struct ppu_branch *branch)
{
    return tree->branches.items[branch->parent].end;
}

struct ppu_tree_cutoff ppu_stack_tree_cutoff(const struct ppu_stack_tree *tree, size_t wanted)
{
    const struct ppu_branch *end = tree->branches.items + tree->branches.count;
    /* Finds the rank a byte at a time, from the top. */
    uint64_t found = 0;
    for (int shift = 56; shift >= 0; shift -= 8) {
        size_t frames[256] = {0};
        for (const struct ppu_branch *branch = tree->branches.items + 1; branch < end; branch++) {
            uint64_t rank = rank_of(branch) >> shift;
            if (rank >> 8 == found) {
                frames[rank & 0xff] += branch->end - start_of(tree, branch);
            }
        }
        unsigned digit = 255;
        for (; digit > 0 && frames[digit] < wanted; digit--) {
            wanted -= frames[digit];
        }
        found = found << 8 | digit;
    }
    /* Branches of one rank lie in a row, along the stack of their first sample. */
    uint32_t first_depth = PPU_MAX_STACK_DEPTH;
    for (const struct ppu_branch *branch = tree->branches.items + 1; branch < end; branch++) {
        if (rank_of(branch) == found) {
            first_depth = PPU_MIN(first_depth, start_of(tree, branch));
        }
    }
    return (struct ppu_tree_cutoff){found, first_depth + (uint32_t)wanted};
}

struct ppu_tree_place ppu_stack_tree_cut(const struct ppu_stack_tree *tree,
                                         struct ppu_tree_cutoff cutoff, size_t sample)
{
    for (uint32_t id = tree->leaves[sample]; id; id = tree->branches.items[id].parent) {
        const struct ppu_branch *branch = &tree->branches.items[id];
        if (rank_of(branch) > cutoff.rank) {
            return (struct ppu_tree_place){id, branch->end};
        }
        if (rank_of(branch) == cutoff.rank && start_of(tree, branch) < cutoff.depth) {
            return (struct ppu_tree_place){id, PPU_MIN(branch->end, cutoff.depth)};
        }
    }
    return (struct ppu_tree_place){0};
}
