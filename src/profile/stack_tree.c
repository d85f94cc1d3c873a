#include "profile/stack_tree.h"

#include <math.h>

struct building {
    struct ppu_stack_tree *tree;
    const struct ppu_profile *profile;
    struct ppu_index children; /* By their parent and first frame. */
};

void ppu_stack_tree_free(struct ppu_stack_tree *tree)
{
    free(tree->branches.items);
    free(tree->leaves);
    *tree = (struct ppu_stack_tree){0};
}

static void drop_building(struct building *building)
{
    ppu_index_free(&building->children);
}

/* One past the outermost frame, since stacks are stored leaf first. */
static const uint32_t *root_of(const struct ppu_profile *profile, size_t sample)
{
    return ppu_sample_frames(profile, sample) + profile->samples.items[sample].depth;
}

static uint32_t frame_at(const uint32_t *root, uint32_t depth)
{
    return *(root - 1 - depth);
}

static uint32_t add_branch(struct ppu_stack_tree *tree, struct ppu_branch branch)
{
    tree->branches.items[tree->branches.count] = branch;
    return (uint32_t)tree->branches.count++;
}

/* The child of `parent` that `sample` runs through to its end, which is made or split off if need
 * be. */
static uint32_t step_down(struct building *building, uint32_t parent, uint32_t sample)
{
    struct ppu_stack_tree *tree = building->tree;
    struct ppu_index *children = &building->children;
    const uint32_t *own = root_of(building->profile, sample);
    uint32_t own_depth = building->profile->samples.items[sample].depth;
    uint32_t start = tree->branches.items[parent].end;
    struct ppu_probe probe = ppu_index_probe(children, ppu_hash_pair(parent, frame_at(own, start)));
    for (uint32_t id; ppu_index_next(children, &probe, &id);) {
        struct ppu_branch *branch = &tree->branches.items[id];
        const uint32_t *theirs = root_of(building->profile, branch->sample);
        uint32_t shared = start;
        while (branch->parent == parent && shared < PPU_MIN(branch->end, own_depth) &&
               frame_at(own, shared) == frame_at(theirs, shared)) {
            shared++;
        }
        if (shared == start) {
            continue;
        }
        if (shared == branch->end) {
            return id;
        }
        branch->parent =
            add_branch(tree, (struct ppu_branch){parent, branch->sample, shared, branch->weight});
        ppu_index_replace(children, &probe, branch->parent);
        ppu_index_add(children, ppu_hash_pair(branch->parent, frame_at(theirs, shared)), id);
        return branch->parent;
    }
    uint32_t id = add_branch(tree, (struct ppu_branch){parent, sample, own_depth, 0});
    ppu_index_insert(children, &probe, id);
    tree->frame_count += own_depth - start;
    return id;
}

ppu_status ppu_stack_tree_build(struct ppu_stack_tree *tree, const struct ppu_profile *profile,
                                size_t column, struct ppu_error *err)
{
    enum { MOST_NEW_BRANCHES = 2 }; /* For one sample: a split, and its own end. */
    PPU_AUTO(drop_building) struct building building = {.tree = tree, .profile = profile};
    tree->leaves = ppu_calloc(profile->samples.count, sizeof *tree->leaves);
    if (!tree->leaves || !PPU_PUSH(tree->branches, (struct ppu_branch){0}) ||
        !ppu_index_reserve(&building.children, profile->samples.count)) {
        return ppu_out_of_memory(err);
    }
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        if (!PPU_RESERVE(tree->branches, MOST_NEW_BRANCHES) ||
            !ppu_index_reserve(&building.children, MOST_NEW_BRANCHES)) {
            return ppu_out_of_memory(err);
        }
        float weight = fabsf((float)ppu_sample_values(profile, i)[column]);
        uint32_t branch = 0;
        while (tree->branches.items[branch].end < profile->samples.items[i].depth) {
            branch = step_down(&building, branch, i);
            tree->branches.items[branch].weight += weight;
        }
        tree->leaves[i] = branch;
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
