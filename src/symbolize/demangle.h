#ifndef PPU_SYMBOLIZE_DEMANGLE_H
#define PPU_SYMBOLIZE_DEMANGLE_H

#include "base/buffer.h"

enum ppu_demangling {
    PPU_DEMANGLE_SHORT, /* No parameters or template arguments, as pprof shows names. */
    PPU_DEMANGLE_TEMPLATES,
    PPU_DEMANGLE_FULL,
    PPU_DEMANGLE_NONE,
};

/* Replaces the content of `out` with the readable form of a C++ or Rust symbol. False for any other
 * name. Check `out` for lack of memory. */
bool ppu_demangle(const char *symbol, enum ppu_demangling style, struct ppu_buffer *out);

#endif
