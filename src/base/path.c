#include "base/path.h"

#include <stdarg.h>
#include <stdio.h>

struct ppu_path ppu_path_of(const char *format, ...)
{
    struct ppu_path path;
    va_list args;
    va_start(args, format);
    vsnprintf(path.text, sizeof path.text, format, args);
    va_end(args);
    return path;
}
