#include "format/ior/gob.h"

/* The fields of gob's wireType. */
enum { WIRE_STRUCT = 3, WIRE_MAP = 4 };

static struct ppu_bytes take(struct ppu_gob *gob, uint64_t size)
{
    if (gob->failed || size > gob->rest.size) {
        gob->failed = true;
        return PPU_LITERAL("");
    }
    struct ppu_bytes taken = ppu_bytes_head(gob->rest, (size_t)size);
    gob->rest = ppu_bytes_skip(gob->rest, taken.size);
    return taken;
}

uint64_t ppu_gob_uint(struct ppu_gob *gob)
{
    uint8_t first = (uint8_t)take(gob, 1).data[0];
    if (first < 0x80) {
        return first;
    }
    /* Larger numbers give their size negated, then their bytes with the highest first. */
    gob->failed |= first < 0xf8;
    struct ppu_bytes bytes = take(gob, 0x100u - first);
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        value = value << 8 | (uint8_t)bytes.data[i];
    }
    return value;
}

int64_t ppu_gob_int(struct ppu_gob *gob)
{
    uint64_t value = ppu_gob_uint(gob);
    return value & 1 ? ~(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

struct ppu_bytes ppu_gob_bytes(struct ppu_gob *gob)
{
    return take(gob, ppu_gob_uint(gob));
}

bool ppu_gob_next_field(struct ppu_gob *gob, uint64_t *field)
{
    uint64_t step = ppu_gob_uint(gob);
    gob->failed |= step > PPU_GOB_MAX_FIELDS;
    *field += step;
    return step && !gob->failed;
}

/* A struct of a name and a type id. */
static struct ppu_bytes read_named_id(struct ppu_gob *gob, int64_t *id)
{
    struct ppu_bytes name = PPU_LITERAL("");
    for (uint64_t field = 0; ppu_gob_next_field(gob, &field);) {
        if (field == 1) {
            name = ppu_gob_bytes(gob);
        } else {
            *id = ppu_gob_int(gob);
        }
    }
    return name;
}

static void read_fields(struct ppu_gob *gob, struct ppu_gob_type *type)
{
    uint64_t count = ppu_gob_uint(gob);
    if (count > PPU_GOB_MAX_FIELDS) {
        type->kind = PPU_GOB_OTHER;
        return;
    }
    type->field_count = (size_t)count;
    for (size_t i = 0; i < count; i++) {
        type->fields[i].name = read_named_id(gob, &type->fields[i].type);
    }
}

void ppu_gob_read_type(struct ppu_gob *gob, struct ppu_gob_type *type)
{
    uint64_t wire = ppu_gob_uint(gob);
    type->kind = wire == WIRE_STRUCT ? PPU_GOB_STRUCT
                 : wire == WIRE_MAP  ? PPU_GOB_MAP
                                     : PPU_GOB_OTHER;
    for (uint64_t field = 0; type->kind != PPU_GOB_OTHER && ppu_gob_next_field(gob, &field);) {
        int64_t own_id;
        if (field == 1) {
            read_named_id(gob, &own_id);
        } else if (type->kind == PPU_GOB_STRUCT) {
            read_fields(gob, type);
        } else {
            *(field == 2 ? &type->key : &type->element) = ppu_gob_int(gob);
        }
    }
}
