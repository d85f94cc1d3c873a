/* The call tree of a profile's stacks, to tell which frames weigh least. A run of frames without a
 * fork is one branch, so memory follows the number of stacks and not their depth. */
#ifndef PPU_PROFILE_STACK_TREE_H
#define PPU_PROFILE_STACK_TREE_H

#include "profile/profile.h"

struct ppu_branch {
    const uint32_t *stack_end; /* Of `sample`, whose outermost frame is stored last. */
    uint32_t parent;
    uint32_t first_frame;
    uint32_t sample; /* The first that runs through it. */
    uint32_t end;    /* The depth at which it ends, from the root. */
    float weight;    /* Of all samples that run through it, so never more than its parent's. */
};

/* Branch 0 is the root, and has no frames. It borrows the profile's, until frames are added.
 * Zeroed is empty. */
struct ppu_stack_tree {
    PPU_ARRAY(struct ppu_branch) branches;
    uint32_t *leaves; /* For each sample, the branch with which it ends. */
    size_t frame_count;
};

/* Frames are ranked by weight, then by their first sample, then callers first. */
struct ppu_tree_cutoff {
    uint64_t rank;  /* Of the lightest branches that keep anything. */
    uint32_t depth; /* Up to which they do. */
};

struct ppu_tree_place {
    uint32_t branch;
    uint32_t depth;
};

ppu_status ppu_stack_tree_build(struct ppu_stack_tree *tree, const struct ppu_profile *profile,
                                size_t column, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_stack_tree_free(struct ppu_stack_tree *tree);
/* The cutoff that keeps the `wanted` heaviest frames, which must be fewer than all. */
struct ppu_tree_cutoff ppu_stack_tree_cutoff(const struct ppu_stack_tree *tree, size_t wanted);
/* Where a sample ends after the cut. Samples that end on one branch end at one depth. */
struct ppu_tree_place ppu_stack_tree_cut(const struct ppu_stack_tree *tree,
                                         struct ppu_tree_cutoff cutoff, size_t sample);

#endif
