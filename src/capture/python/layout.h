/* Where CPython keeps its stacks in the memory of a process. */
#ifndef PPU_CAPTURE_PYTHON_LAYOUT_H
#define PPU_CAPTURE_PYTHON_LAYOUT_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define PPU_PYTHON_VERSIONS "CPython 3.8 to 3.15"

/* Offsets in bytes, for a 64-bit build. 0 stands for a member that the version lacks, but for
 * `next_interpreter`, `frame_code` and `cframe_frame`. */
struct ppu_python_layout {
    int minor;
    /* _PyRuntimeState and PyInterpreterState */
    uint64_t first_interpreter, next_interpreter, first_thread;
    /* PyThreadState. Versions 3.11 and 3.12 reach the frame through a _PyCFrame. */
    size_t thread_frame, thread_pthread, thread_native_id, thread_stack_top;
    size_t cframe_frame;
    /* PyFrameObject, or from 3.11 on _PyInterpreterFrame */
    size_t frame_caller, frame_code, frame_instruction, frame_owner;
    /* PyCodeObject */
    size_t code_flags, code_first_line, code_file, code_name, code_lines, code_instructions;
    /* PyASCIIObject and PyCompactUnicodeObject */
    size_t ascii_size, unicode_size;
    /* What free threading adds to the head of each object. */
    size_t object_padding;
};

/* One running interpreter. */
struct ppu_python {
    pid_t process;
    struct ppu_python_layout layout;
    uint64_t runtime;   /* The address of _PyRuntime. */
    uint64_t code_type; /* The address of PyCode_Type. */
};

/* False unless the process has loaded an interpreter that we know, and lets us read its memory. */
bool ppu_python_find(pid_t process, struct ppu_python *python);
/* Copies from the memory of a process, and sets errno if it cannot. */
bool ppu_python_read(pid_t process, uint64_t address, void *out, size_t size);

#endif
