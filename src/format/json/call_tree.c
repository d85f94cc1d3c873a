#include "format/json/call_tree.h"

#include "base/text.h"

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

/* Whether `text` starts with the escape of a surrogate whose second digit is among `digits`. */
static bool starts_surrogate(struct ppu_bytes text, const char *digits)
{
    return text.size >= 6 && ppu_bytes_starts(text, "\\u") && (text.data[2] | 0x20) == 'd' &&
           text.data[3] && strchr(digits, text.data[3]);
}

/* Jansson refuses bytes that are not UTF-8, and the lone surrogates that JavaScript allows. This
 * spells each out as text, and returns how many there were. */
static size_t spell_out_bad_text(struct ppu_bytes text, struct ppu_buffer *out)
{
    size_t count = 0;
    while (text.size) {
        bool high = starts_surrogate(text, "89abAB");
        bool paired = high && starts_surrogate(ppu_bytes_skip(text, 6), "cdefCDEF");
        size_t size = paired ? 12 : ppu_bytes_starts(text, "\\\\") ? 2 : ppu_utf8_char_size(text);
        if (size == 0) {
            ppu_buffer_printf(out, "\\\\x%02x", (uint8_t)text.data[0]);
            count++;
        } else if (!paired && (high || starts_surrogate(text, "cdefCDEF"))) {
            ppu_buffer_putc(out, '\\');
            count++;
        }
        ppu_buffer_append(out, text.data, size);
        text = ppu_bytes_skip(text, PPU_MAX(size, (size_t)1));
    }
    return count;
}

static json_t *load(struct ppu_bytes text, json_error_t *error)
{
    return json_loadb(text.data, text.size, JSON_ALLOW_NUL | JSON_DISABLE_EOF_CHECK, error);
}

ppu_status ppu_json_read(struct ppu_reader *reader, json_t **root)
{
    json_error_t error;
    if (reader->rest.size > INT_MAX) {
        return ppu_fail(reader->err, PPU_LIMIT, NULL, "the JSON is larger than the limit of 2 GiB");
    }
    *root = load(reader->rest, &error);
    if (!*root && !reader->mended.data) {
        size_t count = spell_out_bad_text(reader->rest, &reader->mended);
        PPU_TRY(ppu_buffer_check(&reader->mended, reader->err));
        if (count && reader->mended.size <= INT_MAX) {
            ppu_note(reader->notes,
                     "escaped %zu byte(s) or lone surrogate(s) that are not valid UTF-8", count);
            reader->rest = ppu_buffer_bytes(&reader->mended);
            *root = load(reader->rest, &error);
        }
    }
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
