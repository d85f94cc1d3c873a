/* The parts of decoding share this state. decode.c reads the fields, with decode_room.c and
 * decode_usual.c for speed. decode_links.c then turns the file's ids into positions. */
#ifndef PPU_PROFILE_DECODE_STATE_H
#define PPU_PROFILE_DECODE_STATE_H

#include "profile/codec.h"
#include "profile/wire.h"

/* Until the links are resolved, an id is held as a 32-bit token: itself if below this, else this
 * plus its position in `huge_ids`. */
#define PPU_FIRST_HUGE_TOKEN (UINT32_C(1) << 31)

/* Each entry of a table, from entry 1, has its token here. */
PPU_NAMED_ARRAY(ppu_tokens, uint32_t);

struct ppu_decoding {
    struct ppu_profile *profile;
    const uint8_t *input_end;
    struct ppu_tokens mapping_ids, function_ids, location_ids;
    struct ppu_map huge_ids;
    uint64_t largest_string_index;
    size_t string_count;
    bool first_string_is_empty;
    bool repeats_empty_string;
    bool repeats_header; /* A field that a profile has once came twice. */
    size_t values_per_sample;
    size_t odd_sample; /* This numbers, from 1, the first sample with another count of values. */
    size_t odd_sample_values;
};

/* Returns the index of a string, and notes it for the check at the end. */
static inline uint32_t ppu_decoding_string(struct ppu_decoding *decoding, uint64_t index)
{
    decoding->largest_string_index = PPU_MAX(decoding->largest_string_index, index);
    return (uint32_t)index;
}

/* Reserves the tables. Returns false when out of memory. */
bool ppu_decoding_make_room(struct ppu_decoding *decoding, struct ppu_wire wire) PPU_MUST_CHECK;
/* Takes the locations, functions or strings that come next, while they have the usual form. Returns
 * whether it took any. */
bool ppu_decoding_take_usual(struct ppu_decoding *decoding, struct ppu_wire *wire);

ppu_status ppu_decoding_resolve(struct ppu_decoding *decoding, const struct ppu_notes *notes,
                                struct ppu_error *err) PPU_MUST_CHECK;

#endif
