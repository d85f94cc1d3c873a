/* Paths that need no allocation. */
#ifndef PPU_BASE_PATH_H
#define PPU_BASE_PATH_H

#include "base/error.h"

#include <limits.h>

/* Returned by value, so that it can stand in an argument list: unlink(ppu_path_of(...).text) */
struct ppu_path {
    char text[PATH_MAX + 1];
};

/* A path that does not fit is cut to PATH_MAX bytes, which the kernel still refuses as too long. */
struct ppu_path ppu_path_of(const char *format, ...) PPU_PRINTF(1, 2);

#endif
