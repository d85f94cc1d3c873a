/* Reads the stack of a Python thread while it runs, without the GIL and without stopping it. */
#ifndef PPU_CAPTURE_PYTHON_STACK_H
#define PPU_CAPTURE_PYTHON_STACK_H

#include "base/alloc.h"
#include "capture/python/layout.h"
#include "profile/profile.h"

/* The addresses are of objects in the process. There is no padding, so it can be hashed. */
struct ppu_python_frame {
    uint64_t name, file, lines;
    int64_t first_line;
    int64_t instruction; /* In bytes from the function's start; below 0 before it has started. */
};

/* The leaf comes first. */
PPU_NAMED_ARRAY(ppu_python_stack, struct ppu_python_frame);

/* False if the stack changed under each attempt. A thread that runs no Python has no frames. */
bool ppu_python_read_stack(const struct ppu_python *python, pid_t thread,
                           struct ppu_python_stack *stack);

/* frame.c: the frame's location in `profile`, or 0 if its objects are no longer there to be read.
 */
uint32_t ppu_python_locate(const struct ppu_python *python, const struct ppu_python_frame *frame,
                           struct ppu_profile *profile);

#endif
