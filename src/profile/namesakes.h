/* JavaScript names a function without its class, and a minifier gives many functions one letter, so
 * a file can hold several functions of one name. Tables and the console go by the name.
 *
 * Each such function therefore has its place in its system name: "_parse@120:9", or
 * "(anonymous app.js:1:340)". That becomes its name once it is known to have a namesake. */
#ifndef PPU_PROFILE_NAMESAKES_H
#define PPU_PROFILE_NAMESAKES_H

#include "profile/profile.h"

/* Lines and columns count from 1, and 0 means unknown. */
struct ppu_script_frame {
    struct ppu_bytes name; /* It is empty for a function that has none. */
    struct ppu_bytes file;
    int64_t start_line, start_column; /* The function starts here. */
    int64_t line;                     /* The frame is at this line and column. */
    uint32_t column;
};

/* Returns the frame's location. Failures stick to the profile, here and below. */
uint32_t ppu_script_location(struct ppu_profile *profile, struct ppu_script_frame frame);
/* Renames the namesakes in the profile of one recording, where two places are two functions. */
void ppu_namesakes_separate(struct ppu_profile *profile);
/* Does so for a merged profile, where two places may be one function that moved. It separates only
 * the names that some input had separated. */
void ppu_namesakes_agree(struct ppu_profile *profile);
/* Takes every place out of the names, so that they hold across versions of the code. */
void ppu_namesakes_join(struct ppu_profile *profile);

#endif
