/* Sizes the tables before they are filled, since counting costs less than growing. */
#include "profile/decode_state.h"

struct census {
    size_t counts[PROFILE_DOC_URL + 1];
    size_t sizes[PROFILE_DOC_URL + 1];
};

/* Malformed bytes are for the decoder to report. */
static void take_census(struct ppu_wire wire, struct census *census)
{
    for (struct ppu_field field; wire.at < wire.end && ppu_wire_field(&wire, &field);) {
        size_t count = 1;
        size_t size = ppu_wire_left(field.body);
        /* Fields of one kind come in long runs. */
        const uint8_t tag = (uint8_t)(field.number << 3 | WIRE_BYTES);
        for (; wire.end - wire.at > 0x81 && wire.at[0] == tag && wire.at[1] < 0x80; count++) {
            size += wire.at[1];
            wire.at += 2 + wire.at[1];
        }
        if (field.number <= PROFILE_DOC_URL) {
            census->counts[field.number] += count;
            census->sizes[field.number] += size;
        }
    }
}

/* A flood of empty messages must not reserve many times its own size. */
static size_t entries(const struct census *census, unsigned field)
{
    return PPU_MIN(census->counts[field], census->sizes[field] / 2);
}

bool ppu_decoding_make_room(struct ppu_decoding *decoding, struct ppu_wire wire)
{
    struct census census = {0};
    take_census(wire, &census);
    struct ppu_profile *profile = decoding->profile;
    size_t samples = entries(&census, PROFILE_SAMPLE);
    size_t sample_bytes = census.sizes[PROFILE_SAMPLE];
    size_t values = PPU_MIN(samples * census.counts[PROFILE_SAMPLE_TYPE], sample_bytes);
    size_t locations = entries(&census, PROFILE_LOCATION);
    size_t functions = entries(&census, PROFILE_FUNCTION);
    /* Frames and lines are estimates: most ids take two bytes, and most locations one line. */
    return PPU_RESERVE(profile->samples, samples) && PPU_RESERVE(profile->values, values) &&
           PPU_RESERVE(profile->frames, sample_bytes / 3 * 2) &&
           PPU_RESERVE(profile->locations, locations) &&
           PPU_RESERVE(decoding->location_ids, locations) &&
           PPU_RESERVE(profile->lines, 2 * locations) &&
           PPU_RESERVE(profile->functions, functions) &&
           PPU_RESERVE(decoding->function_ids, functions) &&
           PPU_RESERVE(profile->strings, entries(&census, PROFILE_STRING));
}
