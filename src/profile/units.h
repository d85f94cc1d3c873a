/* The units that profiles name, and amounts in words. */
#ifndef PPU_PROFILE_UNITS_H
#define PPU_PROFILE_UNITS_H

#include "base/clock.h"

enum ppu_dimension { PPU_UNIT_OTHER, PPU_UNIT_COUNT, PPU_UNIT_TIME, PPU_UNIT_SIZE };

struct ppu_unit {
    enum ppu_dimension dimension;
    int64_t scale; /* In nanoseconds or bytes; 1 for the rest. */
};

/* Knows singulars, plurals and abbreviations, in any case. The empty name is a count. */
struct ppu_unit ppu_unit_parse(const char *name);
/* "1.25s", "54.2MB", "1,204". */
struct ppu_short_text ppu_amount_text(int64_t amount, const char *unit);

#endif
