/* Profilers of interpreters write a frame's file and line into its name. A function's system name
 * keeps that spelling without the line, so that the frame can be written again as it came. */
#ifndef PPU_FORMAT_FOLDED_FRAME_H
#define PPU_FORMAT_FOLDED_FRAME_H

#include "base/buffer.h"
#include "profile/profile.h"

/* Starts the comment that says what the weights are: "# pprof-upload: COLUMN/UNIT as TYPE". It
 * never ends in a number, so other tools pass over it. */
#define PPU_FOLDED_HEADING "# pprof-upload: "

static inline bool ppu_folded_has_heading(struct ppu_bytes text)
{
    return ppu_bytes_starts(ppu_bytes_trim(text), PPU_FOLDED_HEADING);
}

/* The location for a frame's text. */
uint32_t ppu_folded_frame_add(struct ppu_profile *profile, struct ppu_bytes text);
/* The text for a line; it may lie in `scratch`, which the caller checks for lack of memory. */
struct ppu_bytes ppu_folded_frame_text(const struct ppu_profile *profile, struct ppu_line line,
                                       struct ppu_buffer *scratch);

#endif
