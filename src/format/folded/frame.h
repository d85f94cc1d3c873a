/* Profilers of interpreters write a frame's file and line into its name. A function's system name
 * keeps that spelling without the line, so that the frame can be written again as it came. */
#ifndef PPU_FORMAT_FOLDED_FRAME_H
#define PPU_FORMAT_FOLDED_FRAME_H

#include "base/buffer.h"
#include "profile/profile.h"

/* The location for a frame's text. */
uint32_t ppu_folded_frame_add(struct ppu_profile *profile, struct ppu_bytes text);
/* The location that py-spy's text for this frame gives, so that the two merge. */
uint32_t ppu_folded_python_frame(struct ppu_profile *profile, struct ppu_bytes name,
                                 struct ppu_bytes file, int64_t line);
/* The text for a line; it may lie in `scratch`, which the caller checks for lack of memory. */
struct ppu_bytes ppu_folded_frame_text(const struct ppu_profile *profile, struct ppu_line line,
                                       struct ppu_buffer *scratch);

#endif
