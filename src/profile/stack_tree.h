/* Builds the call tree of a profile, to tell which frames weigh least. A run of frames without a
 * fork is one branch, so memory follows the number of stacks and not their depth. */
#ifndef PPU_PROFILE_STACK_TREE_H
#define PPU_PROFILE_STACK_TREE_H

#include "profile/profile.h"

struct ppu_branch {
    const uint32_t *stack_end; /* The stack of `sample` ends here, with its outermost frame. */
    uint32_t parent;
    uint32_t first_frame;
    uint32_t sample; /* This is the first sample that runs through it. */
    uint32_t end;    /* It ends at this depth from the root. */
    float weight;    /* This adds up the samples through it, so it is at most its parent's. */
};

/* Branch 0 is the root, and has no frames. The tree borrows the profile's, until any are added. */
struct ppu_stack_tree {
    PPU_ARRAY(struct ppu_branch) branches;
    uint32_t *leaves; /* Each sample ends with the branch that this gives. */
    size_t frame_count;
};

/* Frames are ranked by weight, then by their first sample, then callers first. */
struct ppu_tree_cutoff {
    uint64_t rank;  /* The lightest branches that keep anything have this rank. */
    uint32_t depth; /* They keep their frames up to this depth. */
};

struct ppu_tree_place {
    uint32_t branch;
    uint32_t depth;
};

ppu_status ppu_stack_tree_build(struct ppu_stack_tree *tree, const struct ppu_profile *profile,
                                size_t column, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_stack_tree_free(struct ppu_stack_tree *tree);
/* Returns the cutoff that keeps the `wanted` heaviest frames, which must be fewer than all. */
struct ppu_tree_cutoff ppu_stack_tree_cutoff(const struct ppu_stack_tree *tree, size_t wanted);
/* Tells where a sample ends after the cut. Samples that end on one branch end at one depth. */
struct ppu_tree_place ppu_stack_tree_cut(const struct ppu_stack_tree *tree,
                                         struct ppu_tree_cutoff cutoff, size_t sample);

#endif
