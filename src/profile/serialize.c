/* Writes the header, each table and each string in turn, every piece after its size. */
#include "profile/serialize.h"

#include "base/compress.h"
#include "base/decompress.h"

/* The fields from the columns to the strings hold no pointers, except for the comments. */
#define HEADER_SIZE offsetof(struct ppu_profile, strings)
#define FOR_EACH_TABLE(DO)                                                                         \
    (DO(comments) && DO(mappings) && DO(functions) && DO(lines) && DO(locations) && DO(labels) &&  \
     DO(label_sets) && DO(frames) && DO(samples) && DO(values))

static bool put(struct ppu_buffer *out, const void *data, size_t size)
{
    ppu_buffer_append(out, &size, sizeof size);
    ppu_buffer_append(out, data, size);
    return !out->failed;
}

static struct ppu_bytes take(struct ppu_bytes *rest)
{
    struct ppu_bytes piece = {rest->data + sizeof piece.size, 0};
    memcpy(&piece.size, rest->data, sizeof piece.size);
    *rest = ppu_bytes_skip(*rest, sizeof piece.size + piece.size);
    return piece;
}

ppu_status ppu_profile_serialize(const struct ppu_profile *profile, struct ppu_buffer *out,
                                 struct ppu_error *err)
{
    PPU_AUTO_BUFFER raw = {0};
#define PUT(table)                                                                                 \
    put(&raw, profile->table.items, profile->table.count * sizeof *profile->table.items)
    bool is_whole = put(&raw, profile, HEADER_SIZE) && FOR_EACH_TABLE(PUT);
    for (size_t i = 1; i < profile->strings.count && is_whole; i++) {
        is_whole = put(&raw, profile->strings.items[i].data, profile->strings.items[i].size);
    }
    return is_whole ? ppu_zstd(ppu_buffer_bytes(&raw), out, err) : ppu_out_of_memory(err);
}

static bool take_table(struct ppu_bytes *rest, void *pointer_to_items, size_t *count,
                       size_t *capacity, size_t item_size)
{
    struct ppu_bytes table = take(rest);
    *count = table.size / item_size;
    if (*count > *capacity && !ppu_array_grow(pointer_to_items, capacity, 0, *count, item_size)) {
        return false;
    }
    void *items;
    memcpy(&items, pointer_to_items, sizeof items);
    return !table.size || memcpy(items, table.data, table.size);
}

ppu_status ppu_profile_deserialize(struct ppu_bytes serialized, struct ppu_profile **profile,
                                   struct ppu_error *err)
{
    PPU_AUTO_BUFFER raw = {0};
    PPU_TRY(ppu_decompress(serialized, SIZE_MAX, &raw, NULL, NULL, err));
    PPU_AUTO_PROFILE *fresh = ppu_profile_new();
    if (!fresh) {
        return ppu_out_of_memory(err);
    }
    struct ppu_bytes rest = ppu_buffer_bytes(&raw);
    memcpy(fresh, take(&rest).data, HEADER_SIZE);
    memset(&fresh->comments, 0, sizeof fresh->comments);
#define TAKE(table)                                                                                \
    take_table(&rest, &fresh->table.items, &fresh->table.count, &fresh->table.capacity,            \
               sizeof *fresh->table.items)
    bool is_whole = FOR_EACH_TABLE(TAKE);
    while (rest.size && is_whole) {
        struct ppu_bytes string = take(&rest);
        string.data = ppu_arena_copy(&fresh->arena, string);
        is_whole = string.data && PPU_PUSH(fresh->strings, string);
    }
    if (!is_whole) {
        return ppu_out_of_memory(err);
    }
    *profile = PPU_TAKE(fresh);
    return PPU_OK;
}
