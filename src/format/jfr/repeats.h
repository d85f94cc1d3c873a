/* Most events differ from an earlier one only in their time. This remembers what recent events of
 * a chunk added to which tally, by their other bytes, so that their repeats need no decoding. */
#ifndef PPU_FORMAT_JFR_REPEATS_H
#define PPU_FORMAT_JFR_REPEATS_H

#include "format/jfr/metadata.h"

enum { PPU_JFR_REPEAT_BITS = 13, PPU_JFR_REPEAT_SIZE = 16 };

/* As in a tally. */
struct ppu_jfr_weight {
    double count;
    int64_t amount;
};

struct ppu_jfr_repeat {
    const struct ppu_jfr_type *type;
    uint64_t words[2]; /* The bytes after the time, then zeros. The very last is their number. */
    size_t tally;
    struct ppu_jfr_weight weight;
};

struct ppu_jfr_repeats {
    const uint8_t *chunk_end;
    struct ppu_jfr_repeat by_hash[1 << PPU_JFR_REPEAT_BITS];
};

/* True if `*repeat` tells what the event adds. Else the caller must fill in the tally and weight of
 * `*repeat`, unless the event is too long to remember, which leaves it as it was. */
static inline bool ppu_jfr_repeats_find(struct ppu_jfr_repeats *repeats,
                                        const struct ppu_jfr_type *type,
                                        struct ppu_jfr_cursor fields,
                                        struct ppu_jfr_repeat **repeat)
{
    /* From the nth byte on, these keep the first 16 - n of what they are laid over. */
    static const uint8_t masks[2 * PPU_JFR_REPEAT_SIZE] = {255, 255, 255, 255, 255, 255, 255, 255,
                                                           255, 255, 255, 255, 255, 255, 255, 255};
    if (!type->starts_with_time || repeats->chunk_end - fields.at < 8 + PPU_JFR_REPEAT_SIZE) {
        return false;
    }
    uint64_t ends = ~ppu_word_at(fields.at) & PPU_HIGH_BITS;
    const uint8_t *rest = ends ? fields.at + __builtin_ctzll(ends) / 8 + 1 : fields.end;
    if (rest >= fields.end || fields.end - rest >= PPU_JFR_REPEAT_SIZE) {
        return false;
    }
    uint64_t size = (uint64_t)(fields.end - rest);
    const uint8_t *mask = masks + PPU_JFR_REPEAT_SIZE - size;
    uint64_t low = ppu_word_at(rest) & ppu_word_at(mask);
    uint64_t high = (ppu_word_at(rest + 8) & ppu_word_at(mask + 8)) | size << 56;
    /* A collision only costs a decoding, so the hash needs no key. */
    uint64_t hash = (low ^ (high + type->id) * 0xc2b2ae3d27d4eb4f) * 0x9e3779b97f4a7c15;
    struct ppu_jfr_repeat *known = *repeat = &repeats->by_hash[hash >> (64 - PPU_JFR_REPEAT_BITS)];
    if (known->type == type && known->words[0] == low && known->words[1] == high) {
        return true;
    }
    *known = (struct ppu_jfr_repeat){.type = type, .words = {low, high}};
    return false;
}

#endif
