#include "format/json/call_tree.h"

void ppu_call_tree_free(struct ppu_call_tree *tree)
{
    free(tree->calls.items);
    ppu_map_free(&tree->ids);
    free(tree->low_ids);
}

ppu_status ppu_call_tree_expect(struct ppu_call_tree *tree, size_t count, struct ppu_error *err)
{
    tree->low_ids = ppu_calloc(count + 1, sizeof *tree->low_ids);
    if (!tree->low_ids || !PPU_RESERVE(tree->calls, count)) {
        return ppu_out_of_memory(err);
    }
    tree->low_id_count = count + 1;
    return PPU_OK;
}

ppu_status ppu_call_tree_add(struct ppu_call_tree *tree, uint64_t id, struct ppu_call call,
                             struct ppu_error *err)
{
    uint32_t position = (uint32_t)tree->calls.count;
    if (id < tree->low_id_count) {
        tree->low_ids[id] = position + 1;
    } else if (!ppu_map_put(&tree->ids, id, position)) {
        return ppu_out_of_memory(err);
    }
    return PPU_PUSH(tree->calls, call) ? PPU_OK : ppu_out_of_memory(err);
}

ppu_status ppu_call_tree_add_samples(const struct ppu_call_tree *tree, struct ppu_reader *reader,
                                     uint32_t label_set)
{
    const struct ppu_call *calls = tree->calls.items;
    for (uint32_t leaf = 0; leaf < tree->calls.count; leaf++) {
        if (!calls[leaf].values[0] && !calls[leaf].values[1]) {
            continue;
        }
        size_t depth = 0;
        for (uint32_t at = leaf; at != PPU_NO_PARENT; at = calls[at].parent) {
            if (++depth > tree->calls.count) {
                return ppu_fail(reader->err, PPU_BAD_PROFILE, NULL, "the call tree has a cycle");
            }
            if (calls[at].location) {
                ppu_reader_push(reader, calls[at].location);
            }
        }
        PPU_TRY(ppu_reader_spend_frames(reader, depth));
        ppu_reader_add_labelled_sample(reader, label_set, calls[leaf].values);
    }
    return PPU_OK;
}
