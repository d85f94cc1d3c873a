/* Reads a profile in any known format, told by content alone. */
#ifndef PPU_FORMAT_FORMAT_H
#define PPU_FORMAT_FORMAT_H

#include "base/buffer.h"
#include "base/note.h"
#include "profile/profile.h"

/* Zeroed gives the defaults. */
struct ppu_read_options {
    const char *unit;           /* -unit: what the weights of folded stacks are. */
    double hz;                  /* -hz: turns counts into time. */
    const char *fields;         /* -fields, for ior. */
    struct ppu_bytes ior_names; /* The content of the -ior_names file. */
    size_t max_size;            /* -max_input_size, for what a converter prints; 0 for none. */
    bool has_no_handler_frames; /* The gperftools that recorded it left them out itself. */
};

/* PPU_USAGE for options that no input could make right. */
ppu_status ppu_read_options_check(const struct ppu_read_options *options, struct ppu_error *err)
    PPU_MUST_CHECK;

/* `input` is already decompressed, and is not kept. `*format` gets a static name such as "pprof".
 * PPU_NOT_PROFILE means that the input is plainly something else; a damaged or unsupported profile
 * gives PPU_BAD_PROFILE. Messages and notes leave the file's name to the caller. Thread-safe. */
ppu_status ppu_format_read(struct ppu_bytes input, const struct ppu_read_options *options,
                           const struct ppu_notes *notes, struct ppu_profile **profile,
                           const char **format, struct ppu_error *err) PPU_MUST_CHECK;
/* Whether some reader would take an input that starts with these 64 KiB or so. */
bool ppu_format_recognizes_start(struct ppu_bytes start);
bool ppu_format_is_folded(struct ppu_bytes input);

/* Appends one column as folded stacks: summed, sorted, and escaped. */
ppu_status ppu_folded_write(const struct ppu_profile *profile, size_t column,
                            struct ppu_buffer *out, struct ppu_error *err) PPU_MUST_CHECK;

#endif
