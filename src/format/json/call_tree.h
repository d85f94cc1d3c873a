/* For JSON formats, which give a tree of calls instead of stacks. */
#ifndef PPU_FORMAT_CALL_TREE_H
#define PPU_FORMAT_CALL_TREE_H

#include "base/json.h"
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
};

void ppu_call_tree_free(struct ppu_call_tree *tree);
/* Appends a call under the key `id`. */
ppu_status ppu_call_tree_add(struct ppu_call_tree *tree, uint64_t id, struct ppu_call call,
                             struct ppu_error *err) PPU_MUST_CHECK;
/* Adds a sample for each call that has a value. */
ppu_status ppu_call_tree_add_samples(const struct ppu_call_tree *tree, struct ppu_reader *reader)
    PPU_MUST_CHECK;

/* Whether the text opens a JSON object. */
bool ppu_json_starts(struct ppu_bytes input);
/* Parses the next JSON value of the input. */
ppu_status ppu_json_read(struct ppu_reader *reader, json_t **root) PPU_MUST_CHECK;
/* Empty unless the member is a string. */
struct ppu_bytes ppu_json_member_text(const json_t *object, const char *key);

#endif
