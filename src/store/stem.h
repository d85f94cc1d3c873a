/* What the name of a file in a store tells about it. */
#ifndef PPU_STORE_STEM_H
#define PPU_STORE_STEM_H

#include "profile/profile.h"

enum ppu_stored_file { PPU_STORED_BYTES, PPU_STORED_RECORD, PPU_STORED_PAGE };

/* TIME-SERVICE-TYPE-HASH, and what follows it. */
struct ppu_stem {
    struct ppu_bytes path; /* Without the extension. */
    struct ppu_bytes service;
    enum ppu_type type;
    enum ppu_stored_file file;
};

/* False if `name` is no file of a store. */
bool ppu_stem_parse(const char *name, struct ppu_stem *stem);

#endif
