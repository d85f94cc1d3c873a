/* As much of Go's encoding/gob as maps and structs of numbers and strings need. */
#ifndef PPU_FORMAT_GOB_H
#define PPU_FORMAT_GOB_H

#include "base/bytes.h"

enum { PPU_GOB_INT = 2, PPU_GOB_UINT = 3, PPU_GOB_STRING = 6, PPU_GOB_MAX_FIELDS = 16 };

/* A failure sticks, and later reads give zeros. */
struct ppu_gob {
    struct ppu_bytes rest;
    bool failed;
};

struct ppu_gob_type {
    int64_t id;
    enum { PPU_GOB_OTHER, PPU_GOB_STRUCT, PPU_GOB_MAP } kind;
    int64_t key, element;
    struct {
        struct ppu_bytes name;
        int64_t type;
    } fields[PPU_GOB_MAX_FIELDS];
    size_t field_count;
};

uint64_t ppu_gob_uint(struct ppu_gob *gob);
int64_t ppu_gob_int(struct ppu_gob *gob);
/* A string, or a whole message: both are a size and that many bytes. */
struct ppu_bytes ppu_gob_bytes(struct ppu_gob *gob);
/* Steps to a struct's next field, counted from 1 with `*field` starting at 0. False at its end. */
bool ppu_gob_next_field(struct ppu_gob *gob, uint64_t *field);
/* Reads the rest of a message that defines a type. */
void ppu_gob_read_type(struct ppu_gob *gob, struct ppu_gob_type *type);

#endif
