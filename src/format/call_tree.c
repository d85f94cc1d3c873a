#include "format/call_tree.h"

#include <limits.h>

void ppu_call_tree_free(struct ppu_call_tree *tree)
{
    free(tree->calls.items);
    ppu_map_free(&tree->ids);
}

ppu_status ppu_call_tree_add(struct ppu_call_tree *tree, uint64_t id, struct ppu_call call,
                             struct ppu_error *err)
{
    if (!ppu_map_put(&tree->ids, id, (uint32_t)tree->calls.count) || !PPU_PUSH(tree->calls, call)) {
        return ppu_out_of_memory(err);
    }
    return PPU_OK;
}

ppu_status ppu_call_tree_add_samples(const struct ppu_call_tree *tree, struct ppu_reader *reader)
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
        ppu_reader_add_sample(reader, calls[leaf].values);
    }
    return PPU_OK;
}

bool ppu_json_starts(struct ppu_bytes input)
{
    input = ppu_bytes_trim(input);
    return ppu_bytes_starts(input, "{") &&
           ppu_bytes_starts(ppu_bytes_trim(ppu_bytes_skip(input, 1)), "\"");
}

ppu_status ppu_json_read(struct ppu_reader *reader, json_t **root)
{
    json_error_t error;
    if (reader->rest.size > INT_MAX) {
        return ppu_fail(reader->err, PPU_LIMIT, NULL, "the JSON is larger than the limit of 2 GiB");
    }
    *root = json_loadb(reader->rest.data, reader->rest.size,
                       JSON_ALLOW_NUL | JSON_DISABLE_EOF_CHECK, &error);
    if (*root) {
        reader->rest = ppu_bytes_skip(reader->rest, (size_t)error.position);
        while (reader->rest.size && ppu_is_space(reader->rest.data[0])) {
            ppu_scan_advance(&reader->rest, 1);
        }
        return PPU_OK;
    }
    switch (json_error_code(&error)) {
    case json_error_out_of_memory:
        return ppu_out_of_memory(reader->err);
    case json_error_stack_overflow:
        return ppu_fail(reader->err, PPU_LIMIT, NULL,
                        "the JSON nests deeper than the limit of %d levels", JSON_PARSER_MAX_DEPTH);
    case json_error_premature_end_of_input:
        return ppu_fail(reader->err, PPU_BAD_PROFILE, NULL, "the JSON is truncated after %zu bytes",
                        reader->input.size);
    default:
        return ppu_fail(reader->err, PPU_BAD_PROFILE, NULL, "line %d, column %d: invalid JSON: %s",
                        error.line, error.column, error.text);
    }
}

struct ppu_bytes ppu_json_member_text(const json_t *object, const char *key)
{
    const json_t *text = json_object_get(object, key);
    return json_is_string(text)
               ? (struct ppu_bytes){json_string_value(text), json_string_length(text)}
               : PPU_LITERAL("");
}
