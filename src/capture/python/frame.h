/* Gives a Python frame its name, file and line. */
#ifndef PPU_CAPTURE_PYTHON_FRAME_H
#define PPU_CAPTURE_PYTHON_FRAME_H

#include "capture/python/stack.h"
#include "profile/profile.h"

/* The frame's location in `profile`, or 0 if its objects are no longer there to be read. */
uint32_t ppu_python_locate(const struct ppu_python *python, const struct ppu_python_frame *frame,
                           struct ppu_profile *profile);

#endif
