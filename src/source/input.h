/* One file's worth of bytes, from wherever it came. */
#ifndef PPU_SOURCE_INPUT_H
#define PPU_SOURCE_INPUT_H

#include "format/format.h"

struct ppu_input {
    char *name; /* For messages: a path, ARCHIVE:MEMBER, or a URL. */
    struct ppu_buffer data;
    int64_t file_time_nanos;
    const char *url;          /* If it was fetched; owned by the walk. */
    enum ppu_variant variant; /* As its URL tells. */
    bool named;               /* Given by the user, and not found in a folder or archive. */
    bool is_executable;       /* Then `data` is empty, unless it has no path of its own. */
};

void ppu_input_free(struct ppu_input *input);

/* Decompresses and reads, and frees input->data on the way. Errors and notes leave the name to the
 * caller. */
ppu_status ppu_input_load(struct ppu_input *input, const struct ppu_read_options *options,
                          struct ppu_loaded *loaded, const struct ppu_notes *notes,
                          struct ppu_error *err) PPU_MUST_CHECK;

#endif
