/* Takes short cuts for the entries that make up nearly all of a profile's tables: short messages
 * with their fields in order. They take nothing odd, and leave all errors to decode.c. They save a
 * tenth of the CPU time of merging 500 profiles (bench/run.py --only many). */
#include "profile/decode_state.h"

enum {
    LONGEST_SHORT_MESSAGE = 2 + 0x7f,
    MOST_SHORT_LINES = LONGEST_SHORT_MESSAGE / 2,
    /* A message's end is checked only after its fields are read. */
    MOST_READ = LONGEST_SHORT_MESSAGE + 8 * WIRE_LONGEST_VARINT,
};

static inline bool is_short_message(const uint8_t *at, unsigned number)
{
    return at[0] == (number << 3 | WIRE_BYTES) && at[1] < 0x80;
}

static inline const uint8_t *end_of(const uint8_t *message)
{
    return message + 2 + message[1];
}

/* Takes the next field if it is the integer `number` in up to 8 bytes, and else returns 0. */
__attribute__((always_inline)) static inline uint64_t take(const uint8_t **at, unsigned number)
{
    const uint8_t *field = *at;
    if (field[0] != (number << 3 | WIRE_VARINT)) {
        return 0;
    }
    if (field[1] < 0x80) {
        *at += 2;
        return field[1];
    }
    if (field[2] < 0x80) {
        *at += 3;
        return field[1] - 0x80u + ((unsigned)field[2] << 7);
    }
    uint64_t value;
    size_t size = ppu_wire_short_varint(field + 1, &value);
    *at += size ? 1 + size : 0;
    return size ? value : 0;
}

/* Returns where the location ends, or NULL. Its lines go to `lines`. */
static inline const uint8_t *take_location(const uint8_t *message, uint32_t *token,
                                           struct ppu_location *location, struct ppu_line *lines)
{
    const uint8_t *at = message + 2;
    const uint8_t *end = end_of(message);
    uint64_t id = take(&at, LOCATION_ID);
    uint64_t mapping = take(&at, LOCATION_MAPPING);
    *token = (uint32_t)id;
    *location = (struct ppu_location){take(&at, LOCATION_ADDRESS), .mapping = (uint32_t)mapping};
    uint64_t all_ids = id | mapping;
    struct ppu_line *line = lines;
    for (; at < end && is_short_message(at, LOCATION_LINE); line++) {
        const uint8_t *line_end = end_of(at);
        at += 2;
        uint64_t function = take(&at, LINE_FUNCTION);
        all_ids |= function;
        line->function = (uint32_t)function;
        line->line = (int64_t)take(&at, LINE_LINE);
        line->column = (uint32_t)take(&at, LINE_COLUMN);
        if (at != line_end) {
            return NULL;
        }
    }
    location->line_count = (uint32_t)(line - lines);
    return at == end && all_ids < PPU_FIRST_HUGE_TOKEN ? end : NULL;
}

static const uint8_t *take_locations(struct ppu_decoding *decoding, const uint8_t *at,
                                     const uint8_t *last)
{
    struct ppu_profile *profile = decoding->profile;
    struct ppu_tokens *ids = &decoding->location_ids;
    while (at <= last && is_short_message(at, PROFILE_LOCATION) && ids->count < ids->capacity &&
           profile->locations.count < profile->locations.capacity &&
           profile->lines.count + MOST_SHORT_LINES <= profile->lines.capacity) {
        struct ppu_location *location = &profile->locations.items[profile->locations.count];
        const uint8_t *next = take_location(at, &ids->items[ids->count], location,
                                            profile->lines.items + profile->lines.count);
        if (!next) {
            break;
        }
        location->first_line = (uint32_t)profile->lines.count;
        profile->lines.count += location->line_count;
        profile->locations.count++;
        ids->count++;
        at = next;
    }
    return at;
}

static const uint8_t *take_functions(struct ppu_decoding *decoding, const uint8_t *at,
                                     const uint8_t *last)
{
    struct ppu_profile *profile = decoding->profile;
    struct ppu_tokens *ids = &decoding->function_ids;
    while (at <= last && is_short_message(at, PROFILE_FUNCTION) && ids->count < ids->capacity &&
           profile->functions.count < profile->functions.capacity) {
        const uint8_t *field = at + 2;
        uint64_t id = take(&field, FUNCTION_ID);
        uint64_t name = take(&field, FUNCTION_NAME);
        uint64_t system_name = take(&field, FUNCTION_SYSTEM_NAME);
        uint64_t file = take(&field, FUNCTION_FILE);
        uint64_t start_line = take(&field, FUNCTION_START_LINE);
        if (field != end_of(at) || id >= PPU_FIRST_HUGE_TOKEN) {
            break;
        }
        profile->functions.items[profile->functions.count++] = (struct ppu_function){
            ppu_decoding_string(decoding, name), ppu_decoding_string(decoding, system_name),
            ppu_decoding_string(decoding, file), (int64_t)start_line};
        ids->items[ids->count++] = (uint32_t)id;
        at = field;
    }
    return at;
}

/* The first string, and any empty one, tell of the file's shape. */
static const uint8_t *take_strings(struct ppu_decoding *decoding, const uint8_t *at,
                                   const uint8_t *last)
{
    struct ppu_profile *profile = decoding->profile;
    size_t room = decoding->string_count ? profile->strings.capacity - profile->strings.count : 0;
    const uint8_t *end = at;
    size_t count = 0;
    for (; count < room && end <= last && is_short_message(end, PROFILE_STRING) && end[1];
         count++) {
        end = end_of(end);
    }
    /* One copy serves the whole run: each string's closing zero takes the place of the next tag. */
    char *copy = count ? ppu_arena_copy(&profile->arena,
                                        (struct ppu_bytes){(const char *)at, (size_t)(end - at)})
                       : NULL;
    if (!copy) {
        return at;
    }
    struct ppu_bytes *strings = profile->strings.items + profile->strings.count;
    for (size_t i = 0; i < count; i++) {
        strings[i] = (struct ppu_bytes){copy + 2, at[1]};
        copy += 2 + at[1];
        *copy = '\0';
        at = end_of(at);
    }
    profile->strings.count += count;
    decoding->string_count += count;
    return end;
}

bool ppu_decoding_take_usual(struct ppu_decoding *decoding, struct ppu_wire *wire)
{
    const uint8_t *start = wire->at;
    if (ppu_wire_left(*wire) >= MOST_READ) {
        unsigned number = *start >> 3;
        wire->at =
            (number == PROFILE_LOCATION   ? take_locations
             : number == PROFILE_FUNCTION ? take_functions
                                          : take_strings)(decoding, start, wire->end - MOST_READ);
    }
    return wire->at != start;
}
