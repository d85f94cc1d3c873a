/* Parses the units that profiles name, and puts amounts into words. */
#ifndef PPU_PROFILE_UNITS_H
#define PPU_PROFILE_UNITS_H

#include "base/clock.h"

enum ppu_dimension { PPU_UNIT_OTHER, PPU_UNIT_COUNT, PPU_UNIT_TIME, PPU_UNIT_SIZE };

struct ppu_unit {
    enum ppu_dimension dimension;
    int64_t scale; /* One unit is so many nanoseconds or bytes. Other units have 1. */
};

/* Knows singulars, plurals and abbreviations, in any case. The empty name is a count. */
struct ppu_unit ppu_unit_parse(const char *name);
/* Gives a text such as "1.25s", "54.2MB" or "1,204". */
struct ppu_short_text ppu_amount_text(int64_t amount, const char *unit);

#endif
