/* Reads the stack of a Python thread while it runs, without the GIL and without stopping it. */
#ifndef PPU_CAPTURE_PYTHON_STACK_H
#define PPU_CAPTURE_PYTHON_STACK_H

#include "base/alloc.h"
#include "capture/python/layout.h"

/* The addresses are of objects in the process. There is no padding, so it can be hashed. */
struct ppu_python_frame {
    uint64_t name, file, lines;
    int64_t first_line;
    int64_t instruction; /* In bytes from the function's start; below 0 before it has started. */
};

/* The leaf comes first. Zeroed is empty; free(stack.frames.items) releases it. */
struct ppu_python_stack {
    PPU_ARRAY(struct ppu_python_frame) frames;
};

/* False if the stack changed under each attempt. A thread that runs no Python has no frames. */
bool ppu_python_read_stack(const struct ppu_python *python, pid_t thread,
                           struct ppu_python_stack *stack);

#endif
