/* Encodes a profile as pprof, in one pass. The samples go first, and number the locations as
 * they use them. Those in turn number the mappings and functions, and all of them the strings.
 * So whatever no sample uses is left out, and equal profiles give equal bytes. */
#include "profile/codec.h"
#include "profile/wire.h"

enum { LONGEST_NUMBER_FIELD = 1 + WIRE_LONGEST_VARINT, LONGEST_ID = 5 };

/* Numbers the entries of one table in order of first use. */
struct numbering {
    uint32_t *new_of_old;
    uint32_t *old_of_new; /* The new ids count from 1. */
    uint32_t count;
};

/* The message has these parts, in order. Each can bring entries of the later ones into use. */
enum part { HEADER, SAMPLES, LOCATIONS, MAPPINGS, FUNCTIONS, STRINGS, END };

struct ppu_encoder {
    const struct ppu_profile *profile;
    struct ppu_buffer *out;
    struct numbering strings, mappings, functions, locations;
    uint64_t *spelled_locations; /* Each is as spell_id gives it, or 0 until it is numbered. */
    enum part part;
    size_t written; /* So many entries of that part are written. */
};

static bool numbering_init(struct numbering *numbering, size_t size)
{
    numbering->new_of_old = ppu_calloc(size, 2 * sizeof(uint32_t));
    numbering->old_of_new = numbering->new_of_old ? numbering->new_of_old + size : NULL;
    return numbering->new_of_old != NULL;
}

void ppu_encoder_drop(struct ppu_encoder **pointer)
{
    struct ppu_encoder *encoder = *pointer;
    if (encoder) {
        free(encoder->strings.new_of_old);
        free(encoder->mappings.new_of_old);
        free(encoder->functions.new_of_old);
        free(encoder->locations.new_of_old);
        free(encoder->spelled_locations);
        free(encoder);
    }
}

static inline uint32_t number_of(struct numbering *numbering, uint32_t old)
{
    if (!numbering->new_of_old[old] && old) {
        numbering->new_of_old[old] = ++numbering->count;
        numbering->old_of_new[numbering->count] = old;
    }
    return numbering->new_of_old[old];
}

static inline uint8_t *put_number(uint8_t *at, unsigned field, uint64_t value)
{
    if (!value) {
        return at;
    }
    *at++ = (uint8_t)(field << 3 | WIRE_VARINT);
    return ppu_wire_put_varint(at, value);
}

/* Returns an id's varint in the low bytes, and its size in the highest. */
static uint64_t spell_id(uint32_t id)
{
    uint8_t bytes[sizeof(uint64_t)] = {0};
    bytes[sizeof bytes - 1] = (uint8_t)(ppu_wire_put_varint(bytes, id) - bytes);
    return ppu_word_at(bytes);
}

/* Ids of several sizes come mixed, so this does not branch on the size. It may write a word past
 * the end. */
static inline uint8_t *put_frames(uint8_t *at, struct ppu_encoder *encoder, const uint32_t *frames,
                                  size_t depth)
{
    uint64_t *spelled = encoder->spelled_locations;
    for (size_t i = 0; i < depth; i++) {
        uint64_t word = spelled[frames[i]];
        if (__builtin_expect(!word, 0)) {
            word = spelled[frames[i]] = spell_id(number_of(&encoder->locations, frames[i]));
        }
        memcpy(at, &(uint64_t){htole64(word)}, sizeof word);
        at += word >> 56;
    }
    return at;
}

/* Leaves one byte for the size, and returns where the body starts. */
static inline uint8_t *open_message(uint8_t *at, unsigned field)
{
    *at = (uint8_t)(field << 3 | WIRE_BYTES);
    return at + 2;
}

static inline uint8_t *close_message(uint8_t *body, uint8_t *at)
{
    size_t size = (size_t)(at - body);
    size_t extra = 0;
    for (size_t rest = size >> 7; rest; rest >>= 7) {
        extra++;
    }
    if (extra) {
        memmove(body + extra, body, size);
    }
    ppu_wire_put_varint(body - 1, size);
    return at + extra;
}

/* Puts a message whose fields 1 to `count` are these integers. */
static uint8_t *put_numbers(uint8_t *at, unsigned field, const uint64_t *numbers, size_t count)
{
    uint8_t *body = at = open_message(at, field);
    for (unsigned i = 0; i < count; i++) {
        at = put_number(at, i + 1, numbers[i]);
    }
    return close_message(body, at);
}

/* Makes room for `fields` integer fields or message headers, and `bytes` more, or returns NULL. */
static inline uint8_t *begin(struct ppu_buffer *out, size_t fields, size_t bytes)
{
    return ppu_buffer_reserve(out, fields * LONGEST_NUMBER_FIELD + bytes)
               ? (uint8_t *)out->data + out->size
               : NULL;
}

static inline void end(struct ppu_buffer *out, const uint8_t *at)
{
    out->size = (size_t)((const char *)at - out->data);
}

static void write_numbers(struct ppu_buffer *out, unsigned field, const uint64_t *numbers,
                          size_t count)
{
    uint8_t *at = begin(out, count + 1, 0);
    if (at) {
        end(out, put_numbers(at, field, numbers, count));
    }
}

static void write_number(struct ppu_buffer *out, unsigned field, uint64_t value)
{
    uint8_t *at = begin(out, 1, 0);
    if (at) {
        end(out, put_number(at, field, value));
    }
}

static void write_column(struct ppu_encoder *encoder, unsigned field, struct ppu_column column)
{
    uint64_t numbers[2];
    numbers[0] = number_of(&encoder->strings, column.name);
    numbers[1] = number_of(&encoder->strings, column.unit);
    write_numbers(encoder->out, field, numbers, PPU_COUNT(numbers));
}

static void write_sample(struct ppu_encoder *encoder, size_t index)
{
    const struct ppu_profile *profile = encoder->profile;
    struct ppu_sample sample = profile->samples.items[index];
    struct ppu_label_set set = profile->label_sets.items[sample.label_set];
    uint8_t *at =
        begin(encoder->out, 3 + profile->column_count + (size_t)set.count * (LABEL_UNIT + 1),
              (size_t)sample.depth * LONGEST_ID + sizeof(uint64_t));
    if (!at) {
        return;
    }
    uint8_t *body = at = open_message(at, PROFILE_SAMPLE);
    if (sample.depth) {
        uint8_t *run = at = open_message(at, SAMPLE_LOCATION);
        at = put_frames(at, encoder, ppu_sample_frames(profile, index), sample.depth);
        at = close_message(run, at);
    }
    uint8_t *run = at = open_message(at, SAMPLE_VALUE);
    for (size_t i = 0; i < profile->column_count; i++) {
        at = ppu_wire_put_varint(at, (uint64_t)ppu_sample_values(profile, index)[i]);
    }
    at = close_message(run, at);
    for (size_t i = 0; i < set.count; i++) {
        const struct ppu_label *label = &profile->labels.items[set.first + i];
        uint64_t numbers[LABEL_UNIT];
        numbers[LABEL_KEY - 1] = number_of(&encoder->strings, label->key);
        numbers[LABEL_TEXT - 1] = number_of(&encoder->strings, label->text);
        numbers[LABEL_NUMBER - 1] = (uint64_t)label->number;
        numbers[LABEL_UNIT - 1] = number_of(&encoder->strings, label->unit);
        at = put_numbers(at, SAMPLE_LABEL, numbers, PPU_COUNT(numbers));
    }
    end(encoder->out, close_message(body, at));
}

static void write_location(struct ppu_encoder *encoder, uint32_t id)
{
    uint32_t old = encoder->locations.old_of_new[id];
    struct ppu_location location = encoder->profile->locations.items[old];
    uint8_t *at = begin(encoder->out, 5 + (size_t)location.line_count * (LINE_COLUMN + 1), 0);
    if (!at) {
        return;
    }
    uint8_t *body = at = open_message(at, PROFILE_LOCATION);
    at = put_number(at, LOCATION_ID, id);
    at = put_number(at, LOCATION_MAPPING, number_of(&encoder->mappings, location.mapping));
    at = put_number(at, LOCATION_ADDRESS, location.address);
    for (size_t i = 0; i < location.line_count; i++) {
        struct ppu_line line = ppu_location_lines(encoder->profile, old)[i];
        uint64_t numbers[] = {number_of(&encoder->functions, line.function), (uint64_t)line.line,
                              line.column};
        at = put_numbers(at, LOCATION_LINE, numbers, PPU_COUNT(numbers));
    }
    at = put_number(at, LOCATION_IS_FOLDED, location.is_folded);
    end(encoder->out, close_message(body, at));
}

static void write_mapping(struct ppu_encoder *encoder, uint32_t id)
{
    struct ppu_mapping mapping = encoder->profile->mappings.items[encoder->mappings.old_of_new[id]];
    uint32_t file = number_of(&encoder->strings, mapping.file);
    uint32_t build_id = number_of(&encoder->strings, mapping.build_id);
    uint64_t numbers[] = {id,
                          mapping.start,
                          mapping.limit,
                          mapping.offset,
                          file,
                          build_id,
                          mapping.has_functions,
                          mapping.has_filenames,
                          mapping.has_line_numbers,
                          mapping.has_inline_frames};
    write_numbers(encoder->out, PROFILE_MAPPING, numbers, PPU_COUNT(numbers));
}

static void write_function(struct ppu_encoder *encoder, uint32_t id)
{
    struct ppu_function function =
        encoder->profile->functions.items[encoder->functions.old_of_new[id]];
    uint32_t name = number_of(&encoder->strings, function.name);
    uint32_t system_name = number_of(&encoder->strings, function.system_name);
    uint32_t file = number_of(&encoder->strings, function.file);
    uint64_t numbers[] = {id, name, system_name, file, (uint64_t)function.start_line};
    write_numbers(encoder->out, PROFILE_FUNCTION, numbers, PPU_COUNT(numbers));
}

static void write_string(struct ppu_buffer *out, struct ppu_bytes text)
{
    uint8_t *at = begin(out, 1, text.size);
    if (at) {
        *at++ = PROFILE_STRING << 3 | WIRE_BYTES;
        end(out, ppu_wire_put_varint(at, text.size));
        ppu_buffer_add(out, text);
    }
}

static void write_header(struct ppu_encoder *encoder)
{
    const struct ppu_profile *profile = encoder->profile;
    struct ppu_buffer *out = encoder->out;
    struct numbering *strings = &encoder->strings;
    for (size_t i = 0; i < profile->column_count; i++) {
        write_column(encoder, PROFILE_SAMPLE_TYPE, profile->columns[i]);
    }
    if (profile->period_type.name || profile->period_type.unit) {
        write_column(encoder, PROFILE_PERIOD_TYPE, profile->period_type);
    }
    write_number(out, PROFILE_PERIOD, (uint64_t)profile->period);
    ppu_pprof_encode_time(profile->time_nanos, out);
    write_number(out, PROFILE_DURATION, (uint64_t)profile->duration_nanos);
    write_number(out, PROFILE_DROP_FRAMES, number_of(strings, profile->drop_frames));
    write_number(out, PROFILE_KEEP_FRAMES, number_of(strings, profile->keep_frames));
    for (size_t i = 0; i < profile->comments.count; i++) {
        write_number(out, PROFILE_COMMENT, number_of(strings, profile->comments.items[i]));
    }
    write_number(out, PROFILE_DEFAULT_SAMPLE_TYPE,
                 number_of(strings, profile->default_column_name));
    write_number(out, PROFILE_DOC_URL, number_of(strings, profile->doc_url));
    if (profile->mappings.count > 1) {
        number_of(&encoder->mappings, 1); /* The main binary stays first, used or not. */
    }
}

static size_t size_of_part(const struct ppu_encoder *encoder)
{
    size_t sizes[END] = {[HEADER] = 1,
                         [SAMPLES] = encoder->profile->samples.count,
                         [LOCATIONS] = encoder->locations.count,
                         [MAPPINGS] = encoder->mappings.count,
                         [FUNCTIONS] = encoder->functions.count,
                         [STRINGS] = (size_t)encoder->strings.count + 1};
    return sizes[encoder->part];
}

static inline void write_entry(struct ppu_encoder *encoder, size_t position)
{
    const struct ppu_profile *profile = encoder->profile;
    uint32_t id = (uint32_t)position + 1;
    switch (encoder->part) {
    case HEADER:
        write_header(encoder);
        break;
    case SAMPLES:
        if (!ppu_sample_is_zero(profile, position)) {
            write_sample(encoder, position);
        }
        break;
    case LOCATIONS:
        write_location(encoder, id);
        break;
    case MAPPINGS:
        write_mapping(encoder, id);
        break;
    case FUNCTIONS:
        write_function(encoder, id);
        break;
    default:
        write_string(encoder->out, profile->strings.items[encoder->strings.old_of_new[position]]);
    }
}

ppu_status ppu_encoder_new(const struct ppu_profile *profile, struct ppu_encoder **encoder,
                           struct ppu_error *err)
{
    PPU_TRY(ppu_profile_check(profile, err));
    PPU_AUTO(ppu_encoder_drop) struct ppu_encoder *fresh = ppu_calloc(1, sizeof *fresh);
    if (!fresh || !numbering_init(&fresh->strings, profile->strings.count) ||
        !numbering_init(&fresh->mappings, profile->mappings.count) ||
        !numbering_init(&fresh->functions, profile->functions.count) ||
        !numbering_init(&fresh->locations, profile->locations.count) ||
        !(fresh->spelled_locations = ppu_calloc(profile->locations.count, sizeof(uint64_t)))) {
        return ppu_out_of_memory(err);
    }
    fresh->profile = profile;
    *encoder = PPU_TAKE(fresh);
    return PPU_OK;
}

bool ppu_encoder_write(struct ppu_encoder *encoder, size_t size, struct ppu_buffer *out)
{
    encoder->out = out;
    for (; encoder->part < END; encoder->part++, encoder->written = 0) {
        for (size_t count = size_of_part(encoder); encoder->written < count;) {
            if (out->size >= size) {
                return true;
            }
            write_entry(encoder, encoder->written++);
        }
    }
    return false;
}

ppu_status ppu_pprof_encode(const struct ppu_profile *profile, struct ppu_buffer *out,
                            struct ppu_error *err)
{
    PPU_AUTO(ppu_encoder_drop) struct ppu_encoder *encoder = NULL;
    PPU_TRY(ppu_encoder_new(profile, &encoder, err));
    ppu_encoder_write(encoder, SIZE_MAX, out);
    return ppu_buffer_check(out, err);
}

void ppu_pprof_encode_time(int64_t time_nanos, struct ppu_buffer *out)
{
    write_number(out, PROFILE_TIME, (uint64_t)time_nanos);
}
