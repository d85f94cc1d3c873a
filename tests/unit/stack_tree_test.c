/* The tree's cuts against a call tree with one node for each frame. */
#include "profile/stack_tree.h"
#include "random_profile.h"

enum { STACKS = 40, DEEPEST = 9, MOST_NODES = STACKS * DEEPEST + 1 };

struct plain_tree {
    struct {
        size_t parent;
        uint32_t frame;
        int64_t weight;
    } nodes[MOST_NODES];
    size_t count;
    size_t leaves[STACKS];
};

static struct ppu_profile *forking_profile(uint64_t seed)
{
    struct ppu_profile *profile = ppu_profile_new();
    assert_non_null(profile);
    ppu_profile_add_column(profile, "samples", "count");
    for (size_t i = 0; i < STACKS; i++) {
        uint32_t frames[DEEPEST];
        size_t depth = next_random(&seed) % (DEEPEST + 1);
        for (size_t j = 0; j < depth; j++) {
            frames[j] = numbered_location(profile, next_random(&seed) % 4 == 0);
        }
        int64_t value = (int64_t)(next_random(&seed) % 5) - 1;
        ppu_profile_add_sample(profile, frames, depth, 0, &value);
    }
    return profile;
}

static void build_plainly(const struct ppu_profile *profile, struct plain_tree *tree)
{
    *tree = (struct plain_tree){.count = 1};
    for (size_t i = 0; i < profile->samples.count; i++) {
        for (size_t depth = profile->samples.items[i].depth; depth-- > 0;) {
            uint32_t frame = ppu_sample_frames(profile, i)[depth];
            size_t node = 1;
            while (node < tree->count && (tree->nodes[node].parent != tree->leaves[i] ||
                                          tree->nodes[node].frame != frame)) {
                node++;
            }
            tree->count += node == tree->count;
            tree->nodes[node].parent = tree->leaves[i];
            tree->nodes[node].frame = frame;
            tree->nodes[node].weight += llabs(ppu_sample_values(profile, i)[0]);
            tree->leaves[i] = node;
        }
    }
}

static size_t kept_depth(const struct plain_tree *tree, size_t sample, size_t wanted)
{
    size_t depth = 0;
    for (size_t node = tree->leaves[sample]; node; node = tree->nodes[node].parent) {
        size_t ahead = 0;
        for (size_t other = 1; other < tree->count; other++) {
            ahead += tree->nodes[other].weight + (other < node) > tree->nodes[node].weight;
        }
        depth += ahead < wanted;
    }
    return depth;
}

TEST(a_cut_keeps_the_heaviest_frames_and_of_equal_ones_the_earlier)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct ppu_error err;
        struct plain_tree plain;
        PPU_AUTO_PROFILE *profile = forking_profile(seed);
        PPU_AUTO(ppu_stack_tree_free) struct ppu_stack_tree tree = {0};
        build_plainly(profile, &plain);
        assert_ok(ppu_stack_tree_build(&tree, profile, 0, &err), err);
        assert_int_equal(tree.frame_count, plain.count - 1);
        for (size_t wanted = 0; wanted < tree.frame_count; wanted++) {
            struct ppu_tree_cutoff cutoff = ppu_stack_tree_cutoff(&tree, wanted);
            for (size_t i = 0; i < profile->samples.count; i++) {
                assert_int_equal(ppu_stack_tree_cut(&tree, cutoff, i).depth,
                                 kept_depth(&plain, i, wanted));
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_keeps_the_heaviest_frames_and_of_equal_ones_the_earlier),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
