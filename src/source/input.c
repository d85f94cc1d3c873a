#include "source/input.h"

#include "base/decompress.h"
#include "base/file.h"

/* Beyond this many members, no search is made for which of them belong together. */
enum { MOST_MEMBERS_GROUPED = 64 };

void ppu_input_free(struct ppu_input *input)
{
    free(input->name);
    ppu_buffer_free(&input->data);
    *input = (struct ppu_input){0};
}

void ppu_loaded_free(struct ppu_loaded *loaded)
{
    for (size_t i = 0; i < loaded->profiles.count; i++) {
        ppu_profile_free(loaded->profiles.items[i]);
    }
    free(loaded->profiles.items);
    *loaded = (struct ppu_loaded){0};
}

static void drop_members(struct ppu_members *members)
{
    free(members->items);
}

static ppu_status unwrap(struct ppu_buffer *data, size_t limit, struct ppu_members *members,
                         struct ppu_error *err)
{
    for (unsigned layers = 0; ppu_compression_of(ppu_buffer_bytes(data)); layers++) {
        if (layers == PPU_MAX_NESTING) {
            return ppu_fail(err, PPU_LIMIT, "decompress it first",
                            "it is compressed more than the limit of %d times", PPU_MAX_NESTING);
        }
        PPU_AUTO_BUFFER inner = {0};
        members->count = 0;
        PPU_TRY(ppu_decompress(ppu_buffer_bytes(data), limit, &inner, members, err));
        ppu_buffer_free(data);
        *data = ppu_buffer_take(&inner);
    }
    return PPU_OK;
}

static ppu_status read_one(struct ppu_bytes bytes, const struct ppu_read_options *options,
                           struct ppu_loaded *loaded, const struct ppu_notes *notes,
                           struct ppu_error *err)
{
    if (!PPU_RESERVE(loaded->profiles, 1)) {
        return ppu_out_of_memory(err);
    }
    struct ppu_profile **slot = &loaded->profiles.items[loaded->profiles.count];
    PPU_TRY(ppu_format_read(bytes, options, notes, slot, &loaded->format, err));
    loaded->profiles.count++;
    return PPU_OK;
}

static struct ppu_bytes between(struct ppu_bytes data, size_t start, size_t end)
{
    return ppu_bytes_skip(ppu_bytes_head(data, end), start);
}

/* Leaves in `members` only the ends at which a whole profile ends. With `join`, a member that is
 * no profile by itself is tried together with those after it. */
static ppu_status find_profile_ends(struct ppu_bytes data, const struct ppu_read_options *options,
                                    struct ppu_members *members, bool join, struct ppu_error *err)
{
    size_t start = 0;
    size_t found = 0;
    for (size_t i = 0; i < members->count; i++) {
        struct ppu_bytes piece = between(data, start, members->items[i]);
        PPU_AUTO(ppu_loaded_free) struct ppu_loaded trial = {0};
        ppu_status status = read_one(piece, options, &trial, NULL, err);
        /* Lines of stacks read the same joined, unless a member ends within one. */
        if (status == PPU_OK && strstr(trial.format, "folded")) {
            return ppu_fail(err, PPU_BAD_PROFILE, NULL, "folded stacks are read as a whole");
        }
        if (status == PPU_OK) {
            start = members->items[found++] = members->items[i];
        } else if (!join || status == PPU_NO_MEMORY || i + 1 == members->count) {
            return status;
        }
    }
    members->count = found;
    return PPU_OK;
}

static ppu_status read_members(struct ppu_bytes data, const struct ppu_read_options *options,
                               struct ppu_members *members, struct ppu_loaded *loaded,
                               const struct ppu_notes *notes, struct ppu_error *err)
{
    ppu_status status =
        find_profile_ends(data, options, members, members->count <= MOST_MEMBERS_GROUPED, err);
    if (status != PPU_OK) {
        return status == PPU_NO_MEMORY ? status : read_one(data, options, loaded, notes, err);
    }
    for (size_t i = 0; i < members->count; i++) {
        PPU_TRY(read_one(between(data, i ? members->items[i - 1] : 0, members->items[i]), options,
                         loaded, notes, err));
    }
    if (members->count > 1) {
        ppu_note(notes, "it holds %zu appended profiles; read each", members->count);
    }
    return PPU_OK;
}

/* Content decides the format. The name only tells a marker file from an empty or flat profile. */
static bool is_named_like_a_profile(const char *name)
{
    static const char *const parts[] = {"prof", ".pb", ".out", ".pgo", ".folded",   ".collapsed",
                                        "heap", "cpu", "perf", ".ior", "speedscope"};
    for (size_t i = 0; i < PPU_COUNT(parts); i++) {
        if (strcasestr(ppu_path_base(name), parts[i])) {
            return !ppu_bytes_ends(ppu_bytes_of(name), ".log");
        }
    }
    return false;
}

/* "exit 0" or "go 1.22" is valid as folded stacks, but seldom meant so. */
static bool is_stray_list(struct ppu_bytes text)
{
    return !ppu_bytes_contains(text, ";") && ppu_format_is_folded(text);
}

ppu_status ppu_input_load(struct ppu_input *input, const struct ppu_read_options *options,
                          struct ppu_loaded *loaded, const struct ppu_notes *notes,
                          struct ppu_error *err)
{
    PPU_AUTO_BUFFER data = ppu_buffer_take(&input->data);
    PPU_AUTO(drop_members) struct ppu_members members = {0};
    PPU_TRY(unwrap(&data, options->max_size ? options->max_size : SIZE_MAX, &members, err));
    struct ppu_bytes bytes = ppu_buffer_bytes(&data);
    if (!input->named && ppu_bytes_trim(bytes).size == 0 && !is_named_like_a_profile(input->name)) {
        return ppu_fail(err, PPU_NOT_PROFILE, NULL, "the file is empty");
    }
    if (!input->named && !is_named_like_a_profile(input->name) && is_stray_list(bytes)) {
        return ppu_fail(err, PPU_NOT_PROFILE, "name it as a source to read it as folded stacks",
                        "is a list of words and numbers, with no call stack in it");
    }
    return members.count > 1 ? read_members(bytes, options, &members, loaded, notes, err)
                             : read_one(bytes, options, loaded, notes, err);
}
