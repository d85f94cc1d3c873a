/* For JSON formats, which give a tree of calls instead of stacks. */
#ifndef PPU_FORMAT_CALL_TREE_H
#define PPU_FORMAT_CALL_TREE_H

#include "format/reader.h"

#define PPU_NO_PARENT UINT32_MAX

struct ppu_call {
    uint32_t parent;
    uint32_t location; /* 0 adds no frame. */
    int64_t values[2];
};

struct ppu_call_tree {
    PPU_ARRAY(struct ppu_call) calls;
    struct ppu_map ids; /* From the format's own key to a position in `calls`. */
    /* Keys below the count are here instead, with one more than their position. */
    uint32_t *low_ids;
    size_t low_id_count;
};

void ppu_call_tree_free(struct ppu_call_tree *tree);
/* Speeds up an empty tree whose keys will mostly be numbers up to `count`. */
ppu_status ppu_call_tree_expect(struct ppu_call_tree *tree, size_t count, struct ppu_error *err)
    PPU_MUST_CHECK;

static inline bool ppu_call_tree_find(const struct ppu_call_tree *tree, uint64_t id,
                                      uint32_t *position)
{
    if (id >= tree->low_id_count) {
        return ppu_map_get(&tree->ids, id, position);
    }
    if (tree->low_ids[id]) {
        *position = tree->low_ids[id] - 1;
    }
    return tree->low_ids[id] != 0;
}

/* Appends a call under the key `id`. */
ppu_status ppu_call_tree_add(struct ppu_call_tree *tree, uint64_t id, struct ppu_call call,
                             struct ppu_error *err) PPU_MUST_CHECK;
/* Adds a sample for each call that has a value. */
ppu_status ppu_call_tree_add_samples(const struct ppu_call_tree *tree, struct ppu_reader *reader,
                                     uint32_t label_set) PPU_MUST_CHECK;

#endif
