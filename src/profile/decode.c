/* Decodes pprof by hand, since protobuf-c allocates for every message, which is too slow here. It
 * counts the entries, fills flat arrays, and then checks every id. Entries of the usual form take a
 * short cut, which gives up on anything odd. Tests compare the result with protobuf-c's. */
#include "profile/decode_state.h"

/* The functions below return false for malformed bytes, or after recording a profile fault. */

static bool no_memory(struct ppu_decoding *decoding)
{
    return ppu_profile_fail(decoding->profile, PPU_PROFILE_NO_MEMORY);
}

static uint32_t huge_token(struct ppu_decoding *decoding, uint64_t id)
{
    uint32_t token = PPU_FIRST_HUGE_TOKEN + (uint32_t)decoding->huge_ids.index.count;
    if (!ppu_map_get(&decoding->huge_ids, id, &token) &&
        !ppu_map_put(&decoding->huge_ids, id, token)) {
        no_memory(decoding);
    }
    return token;
}

static inline uint32_t token_of(struct ppu_decoding *decoding, uint64_t id)
{
    return id < PPU_FIRST_HUGE_TOKEN ? (uint32_t)id : huge_token(decoding, id);
}

/* Reads a message whose fields 1 to `last` are all integers into numbers[1..last]. */
static bool read_numbers(struct ppu_wire wire, uint64_t *numbers, size_t last)
{
    for (struct ppu_field field; wire.at < wire.end;) {
        if (!ppu_wire_field(&wire, &field)) {
            return false;
        }
        if (field.number <= last) {
            if (field.kind != WIRE_VARINT) {
                return false;
            }
            numbers[field.number] = field.value;
        }
    }
    return true;
}

static bool read_column(struct ppu_decoding *decoding, struct ppu_wire wire,
                        struct ppu_column *column)
{
    uint64_t numbers[VALUE_TYPE_UNIT + 1] = {0};
    bool sound = read_numbers(wire, numbers, VALUE_TYPE_UNIT);
    column->name = ppu_decoding_string(decoding, numbers[VALUE_TYPE_NAME]);
    column->unit = ppu_decoding_string(decoding, numbers[VALUE_TYPE_UNIT]);
    return sound;
}

static bool read_label(struct ppu_decoding *decoding, struct ppu_wire wire)
{
    uint64_t numbers[LABEL_UNIT + 1] = {0};
    if (!read_numbers(wire, numbers, LABEL_UNIT)) {
        return false;
    }
    struct ppu_label label = {.key = ppu_decoding_string(decoding, numbers[LABEL_KEY]),
                              .text = ppu_decoding_string(decoding, numbers[LABEL_TEXT]),
                              .unit = ppu_decoding_string(decoding, numbers[LABEL_UNIT]),
                              .number = (int64_t)numbers[LABEL_NUMBER]};
    return PPU_PUSH(decoding->profile->labels, label) || no_memory(decoding);
}

static bool read_frames(struct ppu_decoding *decoding, const struct ppu_field *field)
{
    struct ppu_profile *profile = decoding->profile;
    if (field->kind == WIRE_VARINT) {
        return PPU_PUSH(profile->frames, token_of(decoding, field->value)) || no_memory(decoding);
    }
    struct ppu_wire run = field->body;
    if (ppu_wire_left(run) > (size_t)PPU_MAX_STACK_DEPTH * WIRE_LONGEST_VARINT) {
        return ppu_profile_fail(profile, PPU_PROFILE_TOO_DEEP);
    }
    if (!PPU_RESERVE(profile->frames, ppu_wire_left(run) + WIRE_RUN_SLACK)) {
        return no_memory(decoding);
    }
    for (uint64_t id;;) {
        profile->frames.count += ppu_wire_small_varints(
            &run, decoding->input_end, profile->frames.items + profile->frames.count);
        if (run.at == run.end) {
            return field->kind == WIRE_BYTES;
        }
        if (!ppu_wire_varint(&run, &id)) {
            return false;
        }
        profile->frames.items[profile->frames.count++] = token_of(decoding, id);
    }
}

static bool read_values(struct ppu_decoding *decoding, const struct ppu_field *field)
{
    struct ppu_profile *profile = decoding->profile;
    if (field->kind == WIRE_VARINT) {
        return PPU_PUSH(profile->values, (int64_t)field->value) || no_memory(decoding);
    }
    if (ppu_wire_left(field->body) > (size_t)PPU_MAX_COLUMNS * WIRE_LONGEST_VARINT) {
        return ppu_profile_fail(profile, PPU_PROFILE_TOO_WIDE);
    }
    for (struct ppu_wire run = field->body; run.at < run.end;) {
        uint64_t value;
        if (!ppu_wire_varint(&run, &value)) {
            return false;
        }
        if (!PPU_PUSH(profile->values, (int64_t)value)) {
            return no_memory(decoding);
        }
    }
    return field->kind == WIRE_BYTES;
}

static bool finish_sample(struct ppu_decoding *decoding, size_t first_frame, size_t first_value,
                          size_t first_label)
{
    struct ppu_profile *profile = decoding->profile;
    size_t depth = profile->frames.count - first_frame;
    if (depth > PPU_MAX_STACK_DEPTH) {
        return ppu_profile_fail(profile, PPU_PROFILE_TOO_DEEP);
    }
    size_t value_count = profile->values.count - first_value;
    if (profile->samples.count == 0) {
        decoding->values_per_sample = value_count;
    } else if (value_count != decoding->values_per_sample && !decoding->odd_sample) {
        decoding->odd_sample = profile->samples.count + 1;
        decoding->odd_sample_values = value_count;
    }
    struct ppu_sample sample = {.first_frame = first_frame, .depth = (uint32_t)depth};
    if (profile->labels.count > first_label) {
        struct ppu_label_set set = {(uint32_t)first_label,
                                    (uint32_t)(profile->labels.count - first_label)};
        sample.label_set = (uint32_t)profile->label_sets.count;
        if (!PPU_PUSH(profile->label_sets, set)) {
            return no_memory(decoding);
        }
    }
    /* A sample without values is an error later; do not let millions of them fill memory first. */
    return decoding->odd_sample || (value_count == 0 && profile->samples.count > 0) ||
           PPU_PUSH(profile->samples, sample) || no_memory(decoding);
}

static bool read_sample(struct ppu_decoding *decoding, struct ppu_wire wire)
{
    const struct ppu_profile *profile = decoding->profile;
    size_t first_frame = profile->frames.count;
    size_t first_value = profile->values.count;
    size_t first_label = profile->labels.count;
    for (struct ppu_field field; wire.at < wire.end;) {
        if (!ppu_wire_field(&wire, &field) ||
            (field.number == SAMPLE_LOCATION && !read_frames(decoding, &field)) ||
            (field.number == SAMPLE_VALUE && !read_values(decoding, &field)) ||
            (field.number == SAMPLE_LABEL &&
             (field.kind != WIRE_BYTES || !read_label(decoding, field.body)))) {
            return false;
        }
    }
    return finish_sample(decoding, first_frame, first_value, first_label);
}

static bool read_mapping(struct ppu_decoding *decoding, struct ppu_wire wire)
{
    uint64_t numbers[MAPPING_HAS_INLINE_FRAMES + 1] = {0};
    if (!read_numbers(wire, numbers, MAPPING_HAS_INLINE_FRAMES)) {
        return false;
    }
    struct ppu_mapping mapping = {.start = numbers[MAPPING_START],
                                  .limit = numbers[MAPPING_LIMIT],
                                  .offset = numbers[MAPPING_OFFSET],
                                  .file = ppu_decoding_string(decoding, numbers[MAPPING_FILE]),
                                  .build_id =
                                      ppu_decoding_string(decoding, numbers[MAPPING_BUILD_ID]),
                                  .has_functions = numbers[MAPPING_HAS_FUNCTIONS],
                                  .has_filenames = numbers[MAPPING_HAS_FILENAMES],
                                  .has_line_numbers = numbers[MAPPING_HAS_LINE_NUMBERS],
                                  .has_inline_frames = numbers[MAPPING_HAS_INLINE_FRAMES]};
    return (PPU_PUSH(decoding->profile->mappings, mapping) &&
            PPU_PUSH(decoding->mapping_ids, token_of(decoding, numbers[MAPPING_ID]))) ||
           no_memory(decoding);
}

static bool read_function(struct ppu_decoding *decoding, struct ppu_wire wire)
{
    uint64_t numbers[FUNCTION_START_LINE + 1] = {0};
    if (!read_numbers(wire, numbers, FUNCTION_START_LINE)) {
        return false;
    }
    struct ppu_function function = {
        .name = ppu_decoding_string(decoding, numbers[FUNCTION_NAME]),
        .system_name = ppu_decoding_string(decoding, numbers[FUNCTION_SYSTEM_NAME]),
        .file = ppu_decoding_string(decoding, numbers[FUNCTION_FILE]),
        .start_line = (int64_t)numbers[FUNCTION_START_LINE]};
    return (PPU_PUSH(decoding->profile->functions, function) &&
            PPU_PUSH(decoding->function_ids, token_of(decoding, numbers[FUNCTION_ID]))) ||
           no_memory(decoding);
}

static bool read_line(struct ppu_decoding *decoding, struct ppu_wire wire)
{
    uint64_t numbers[LINE_COLUMN + 1] = {0};
    if (!read_numbers(wire, numbers, LINE_COLUMN)) {
        return false;
    }
    struct ppu_line line = {.function = token_of(decoding, numbers[LINE_FUNCTION]),
                            .column = (uint32_t)numbers[LINE_COLUMN],
                            .line = (int64_t)numbers[LINE_LINE]};
    return PPU_PUSH(decoding->profile->lines, line) || no_memory(decoding);
}

static bool read_location(struct ppu_decoding *decoding, struct ppu_wire wire)
{
    struct ppu_profile *profile = decoding->profile;
    size_t first_line = profile->lines.count;
    uint64_t numbers[LOCATION_IS_FOLDED + 1] = {0};
    for (struct ppu_field field; wire.at < wire.end;) {
        if (!ppu_wire_field(&wire, &field)) {
            return false;
        }
        if (field.number == LOCATION_LINE) {
            if (field.kind != WIRE_BYTES || !read_line(decoding, field.body)) {
                return false;
            }
        } else if (field.number <= LOCATION_IS_FOLDED) {
            if (field.kind != WIRE_VARINT) {
                return false;
            }
            numbers[field.number] = field.value;
        }
    }
    struct ppu_location location = {.address = numbers[LOCATION_ADDRESS],
                                    .mapping = token_of(decoding, numbers[LOCATION_MAPPING]),
                                    .first_line = (uint32_t)first_line,
                                    .line_count = (uint32_t)(profile->lines.count - first_line),
                                    .is_folded = numbers[LOCATION_IS_FOLDED]};
    return (PPU_PUSH(profile->locations, location) &&
            PPU_PUSH(decoding->location_ids, token_of(decoding, numbers[LOCATION_ID]))) ||
           no_memory(decoding);
}

static bool read_string(struct ppu_decoding *decoding, struct ppu_wire wire)
{
    struct ppu_bytes text = {(const char *)wire.at, ppu_wire_left(wire)};
    if (decoding->string_count++ == 0) {
        decoding->first_string_is_empty = text.size == 0;
        return true;
    }
    decoding->repeats_empty_string |= text.size == 0;
    text.data = ppu_arena_copy(&decoding->profile->arena, text);
    return (text.data && PPU_PUSH(decoding->profile->strings, text)) || no_memory(decoding);
}

static bool read_comments(struct ppu_decoding *decoding, struct ppu_field field)
{
    while (field.kind == WIRE_VARINT || field.body.at < field.body.end) {
        if (field.kind != WIRE_VARINT && !ppu_wire_varint(&field.body, &field.value)) {
            return false;
        }
        if (!PPU_PUSH(decoding->profile->comments, ppu_decoding_string(decoding, field.value))) {
            return no_memory(decoding);
        }
        if (field.kind == WIRE_VARINT) {
            return true;
        }
    }
    return field.kind == WIRE_BYTES;
}

static bool has_right_kind(const struct ppu_field *field)
{
    bool holds_message = field->number <= PROFILE_STRING || field->number == PROFILE_PERIOD_TYPE;
    return field->number > PROFILE_DOC_URL ||
           field->kind == (holds_message ? WIRE_BYTES : WIRE_VARINT) ||
           (field->number == PROFILE_COMMENT && field->kind == WIRE_BYTES);
}

static bool read_header_field(struct ppu_decoding *decoding, const struct ppu_field *field)
{
    struct ppu_profile *profile = decoding->profile;
    switch (field->number) {
    case PROFILE_SAMPLE_TYPE:
        return profile->column_count < PPU_MAX_COLUMNS
                   ? read_column(decoding, field->body, &profile->columns[profile->column_count++])
                   : ppu_profile_fail(profile, PPU_PROFILE_TOO_WIDE);
    case PROFILE_PERIOD_TYPE:
        decoding->repeats_header |= profile->period_type.name != 0;
        return read_column(decoding, field->body, &profile->period_type);
    case PROFILE_COMMENT:
        return read_comments(decoding, *field);
    case PROFILE_DROP_FRAMES:
        profile->drop_frames = ppu_decoding_string(decoding, field->value);
        return true;
    case PROFILE_KEEP_FRAMES:
        profile->keep_frames = ppu_decoding_string(decoding, field->value);
        return true;
    case PROFILE_TIME:
        decoding->repeats_header |= profile->time_nanos != 0;
        profile->time_nanos = (int64_t)field->value;
        return true;
    case PROFILE_DURATION:
        profile->duration_nanos = (int64_t)field->value;
        return true;
    case PROFILE_PERIOD:
        profile->period = (int64_t)field->value;
        return true;
    case PROFILE_DEFAULT_SAMPLE_TYPE:
        profile->default_column_name = ppu_decoding_string(decoding, field->value);
        return true;
    case PROFILE_DOC_URL:
        profile->doc_url = ppu_decoding_string(decoding, field->value);
        return true;
    default:
        return true;
    }
}

static bool read_field(struct ppu_decoding *decoding, const struct ppu_field *field)
{
    switch (field->number) {
    case PROFILE_SAMPLE:
        return read_sample(decoding, field->body);
    case PROFILE_MAPPING:
        return read_mapping(decoding, field->body);
    case PROFILE_LOCATION:
        return read_location(decoding, field->body);
    case PROFILE_FUNCTION:
        return read_function(decoding, field->body);
    case PROFILE_STRING:
        return read_string(decoding, field->body);
    default:
        return read_header_field(decoding, field);
    }
}

static void drop_decoding(struct ppu_decoding *decoding)
{
    free(decoding->mapping_ids.items);
    free(decoding->function_ids.items);
    free(decoding->location_ids.items);
    ppu_map_free(&decoding->huge_ids);
}

ppu_status ppu_pprof_decode(struct ppu_bytes input, struct ppu_profile *into,
                            const struct ppu_notes *notes, struct ppu_error *err)
{
    if (input.size >= UINT32_MAX) {
        return ppu_fail(err, PPU_LIMIT, NULL, "a pprof message cannot be larger than 4 GiB");
    }
    struct ppu_wire wire = ppu_wire_of(input);
    PPU_AUTO(drop_decoding) struct ppu_decoding decoding = {.profile = into, .input_end = wire.end};
    if (!ppu_decoding_make_room(&decoding, wire)) {
        return ppu_out_of_memory(err);
    }
    for (struct ppu_field field; wire.at < wire.end;) {
        unsigned number = *wire.at >> 3;
        if (number >= PROFILE_LOCATION && number <= PROFILE_STRING &&
            ppu_decoding_take_usual(&decoding, &wire)) {
            continue;
        }
        size_t offset = input.size - ppu_wire_left(wire);
        if (!ppu_wire_field(&wire, &field)) {
            return ppu_fail(err, PPU_BAD_PROFILE,
                            "the profiler was probably not stopped before the program exited, or "
                            "the file was copied in part",
                            "the profile is truncated or corrupt at byte %zu of %zu", offset,
                            input.size);
        }
        if (!has_right_kind(&field) || !read_field(&decoding, &field)) {
            PPU_TRY(ppu_profile_check(into, err));
            return ppu_fail(err, PPU_BAD_PROFILE, "record the profile again",
                            "the profile is corrupt: field %llu at byte %zu of %zu is malformed",
                            (unsigned long long)field.number, offset, input.size);
        }
    }
    PPU_TRY(ppu_profile_check(into, err));
    return ppu_decoding_resolve(&decoding, notes, err);
}

/* Text can pass for a few fields, so ask for control bytes too; every inner tag is one. */
static bool has_control_byte(struct ppu_bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++) {
        if ((uint8_t)bytes.data[i] < ' ' && !ppu_is_space(bytes.data[i]) && bytes.data[i] != 0x1b) {
            return true;
        }
    }
    return false;
}

static bool is_plausible(const struct ppu_field *field)
{
    uint64_t numbers[VALUE_TYPE_UNIT + 1];
    bool is_column = field->number == PROFILE_SAMPLE_TYPE || field->number == PROFILE_PERIOD_TYPE;
    return has_right_kind(field) &&
           (!is_column || read_numbers(field->body, numbers, VALUE_TYPE_UNIT));
}

bool ppu_pprof_recognizes(struct ppu_bytes input)
{
    enum { ENOUGH_FIELDS = 4, MOST_FIELDS = 16, LOOKED_AT = 256 };
    struct ppu_wire wire = ppu_wire_of(input);
    size_t known = 0;
    bool has_column = false;
    for (size_t i = 0; i < MOST_FIELDS && known < ENOUGH_FIELDS && wire.at < wire.end; i++) {
        struct ppu_field field;
        if (!ppu_wire_field(&wire, &field) || !is_plausible(&field)) {
            break;
        }
        known += field.number <= PROFILE_DOC_URL;
        has_column |= field.number == PROFILE_SAMPLE_TYPE && ppu_wire_left(field.body) >= 2 &&
                      *field.body.at == VALUE_TYPE_NAME << 3;
    }
    /* One whole column is enough, so that a file cut off early is called damaged. */
    return (known == ENOUGH_FIELDS || has_column || (known >= 2 && wire.at == wire.end)) &&
           has_control_byte(ppu_bytes_head(input, LOOKED_AT));
}
