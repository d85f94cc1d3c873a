#include "source/input.h"

#include "base/file.h"

void ppu_input_free(struct ppu_input *input)
{
    free(input->name);
    ppu_buffer_free(&input->data);
    *input = (struct ppu_input){0};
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

ppu_status ppu_input_load(struct ppu_input *input, const struct ppu_read_options *options,
                          struct ppu_loaded *loaded, const struct ppu_notes *notes,
                          struct ppu_error *err)
{
    ppu_status status = ppu_format_load(&input->data, options, loaded, notes, err);
    if (input->named || is_named_like_a_profile(input->name)) {
        return status;
    }
    if (loaded->content == PPU_CONTENT_EMPTY) {
        return ppu_fail(err, PPU_NOT_PROFILE, NULL, "the file is empty");
    }
    if (loaded->content == PPU_CONTENT_FLAT_LIST) {
        return ppu_fail(err, PPU_NOT_PROFILE, "name it as a source to read it as folded stacks",
                        "is a list of words and numbers, with no call stack in it");
    }
    return status;
}
