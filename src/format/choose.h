/* Tells an input's format by its content. */
#ifndef PPU_FORMAT_CHOOSE_H
#define PPU_FORMAT_CHOOSE_H

#include "format/reader.h"

struct ppu_choice {
    const struct ppu_input_format *format;
    struct ppu_bytes input; /* From the header on. */
    struct ppu_bytes above;
    bool has_lines; /* A program wrote it line by line, so it ends with a line end. */
    size_t lines_above;
    size_t log_lines; /* The lines above that are neither blank nor comments. */
    enum ppu_content content;
};

/* Fails unless it finds a format for choice->input. `storage` holds the input if it had to be
 * converted. */
ppu_status ppu_format_choose(struct ppu_choice *choice, struct ppu_buffer *storage,
                             struct ppu_error *err) PPU_MUST_CHECK;
/* Whether `next` starts a profile of its own, and does not just go on from `before`. */
ppu_status ppu_format_is_boundary(struct ppu_bytes before, struct ppu_bytes next, bool *is_boundary,
                                  struct ppu_error *err) PPU_MUST_CHECK;

#endif
