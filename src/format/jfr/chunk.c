#include "format/jfr/chunk.h"

#include <inttypes.h>

enum { MAX_STRUCT_DEPTH = 16, MAX_REFERENCES_TO_TEXT = 4, WINDOW_SIZE = 32 };

struct ppu_jfr_header ppu_jfr_header_parse(struct ppu_bytes bytes)
{
    struct ppu_jfr_cursor cursor = ppu_jfr_cursor_at(bytes, sizeof "FLR");
    struct ppu_jfr_header header;
    header.major = ppu_jfr_fixed(&cursor, 2);
    header.minor = ppu_jfr_fixed(&cursor, 2);
    header.size = ppu_jfr_fixed(&cursor, 8);
    header.checkpoint_offset = ppu_jfr_fixed(&cursor, 8);
    header.metadata_offset = ppu_jfr_fixed(&cursor, 8);
    header.start_nanos = (int64_t)ppu_jfr_fixed(&cursor, 8);
    header.duration_nanos = (int64_t)ppu_jfr_fixed(&cursor, 8);
    header.start_ticks = (int64_t)ppu_jfr_fixed(&cursor, 8);
    header.ticks_per_second = (int64_t)ppu_jfr_fixed(&cursor, 8);
    header.is_being_written = ppu_jfr_fixed(&cursor, 1) != 0;
    return header;
}

ppu_status ppu_jfr_chunk_open(struct ppu_jfr_chunk *chunk, struct ppu_error *err)
{
    const struct ppu_jfr_header *header = &chunk->header;
    if (header->ticks_per_second <= 0 || header->start_nanos < 0 || header->duration_nanos < 0 ||
        header->duration_nanos > INT64_MAX - header->start_nanos ||
        header->size < PPU_JFR_HEADER_SIZE || header->checkpoint_offset >= header->size) {
        return ppu_fail(err, PPU_BAD_PROFILE, PPU_JFR_DAMAGE_HINT, "its header is damaged");
    }
    PPU_TRY(ppu_jfr_metadata_read(&chunk->metadata,
                                  ppu_jfr_cursor_at(chunk->bytes, header->metadata_offset), err));
    chunk->string_type = ppu_jfr_type_by_name(&chunk->metadata, "java.lang.String");
    return PPU_OK;
}

void ppu_jfr_chunk_free(struct ppu_jfr_chunk *chunk)
{
    ppu_jfr_metadata_free(&chunk->metadata);
}

static uint64_t offset_of(const struct ppu_jfr_chunk *chunk, const struct ppu_jfr_cursor *cursor)
{
    return (uint64_t)((const char *)cursor->at - chunk->bytes.data);
}

/* Passes eight bytes at a time, counting those that end a varint. One of nine bytes, whose last
 * may have its high bit set, shows as a word without an end. */
static void pass_varints(struct ppu_jfr_cursor *cursor, size_t count)
{
    while (count && !cursor->failed) {
        uint64_t ends =
            count >= 8 && ppu_jfr_left(cursor) >= 8 ? ~ppu_word_at(cursor->at) & PPU_HIGH_BITS : 0;
        if (ends) {
            count -= (size_t)((ends >> 7) * (PPU_HIGH_BITS >> 7) >> 56);
            cursor->at += 8 - __builtin_clzll(ends) / 8;
        } else {
            ppu_jfr_varint(cursor);
            count--;
        }
    }
}

/* Finds where all the fields end at once, so that no branch depends on a field's size. False, with
 * the cursor unmoved, unless they lie within the window and have at most eight bytes each. */
static inline bool read_short_varints(struct ppu_jfr_cursor *cursor, struct ppu_jfr_record *record)
{
    const uint8_t *start = cursor->at;
    uint64_t ends = UINT64_C(1) << 63;
    for (unsigned i = 0; i < WINDOW_SIZE; i += 8) {
        ends |= ((~ppu_word_at(start + i) & PPU_HIGH_BITS) * UINT64_C(0x0002040810204081) >> 56)
                << i;
    }
    const struct ppu_jfr_field *field = record->type->fields.items;
    unsigned from = 0;
    for (size_t left = record->type->fields.count; left; left--, field++, ends &= ends - 1) {
        unsigned to = (unsigned)__builtin_ctzll(ends) + 1;
        if (to - from > 8) {
            return false;
        }
        if (field->role) {
            uint64_t bits = ppu_word_at(start + from) & ~PPU_HIGH_BITS >> (64 - 8 * (to - from));
            record->values[field->role] = ppu_join_septets(bits);
        }
        from = to;
    }
    if (from > ppu_jfr_left(cursor)) {
        return false;
    }
    cursor->at += from;
    return true;
}

static void pass_struct(struct ppu_jfr_cursor *cursor, const struct ppu_jfr_type *type,
                        unsigned depth);

/* Gives a number's value, and 0 for anything else.
 * NOLINTNEXTLINE(misc-no-recursion): MAX_STRUCT_DEPTH bounds it. */
static inline uint64_t read_value(struct ppu_jfr_cursor *cursor, enum ppu_jfr_encoding encoding,
                                  const struct ppu_jfr_type *type, unsigned depth)
{
    switch (encoding) {
    case PPU_JFR_VARINT:
        return ppu_jfr_varint(cursor);
    case PPU_JFR_BYTE:
        return ppu_jfr_fixed(cursor, 1);
    case PPU_JFR_FLOAT:
        return ppu_jfr_fixed(cursor, sizeof(float));
    case PPU_JFR_DOUBLE:
        return ppu_jfr_fixed(cursor, sizeof(double));
    case PPU_JFR_STRING:
        ppu_jfr_string(cursor, NULL, &(uint64_t){0});
        break;
    case PPU_JFR_STRUCT:
        pass_struct(cursor, type, depth + 1);
        break;
    }
    return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static inline void pass_field(struct ppu_jfr_cursor *cursor, const struct ppu_jfr_field *field,
                              unsigned depth)
{
    if (field->is_array && !field->is_pooled && field->type->has_only_varints) {
        pass_varints(cursor, ppu_jfr_count(cursor) * field->type->fields.count);
        return;
    }
    for (size_t count = field->is_array ? ppu_jfr_count(cursor) : 1; count && !cursor->failed;
         count--) {
        read_value(cursor, field->encoding, field->type, depth);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void pass_struct(struct ppu_jfr_cursor *cursor, const struct ppu_jfr_type *type,
                        unsigned depth)
{
    /* A struct without fields takes no bytes, so nothing would bound the time spent on it. */
    if (depth > MAX_STRUCT_DEPTH || !type->fields.count) {
        ppu_jfr_fail(cursor);
    }
    for (size_t i = 0; i < type->fields.count && !cursor->failed; i++) {
        pass_field(cursor, &type->fields.items[i], depth);
    }
}

static bool is_number(const struct ppu_jfr_field *field)
{
    return !field->is_array && field->encoding != PPU_JFR_STRING &&
           field->encoding != PPU_JFR_STRUCT;
}

/* A last field that is an array, such as a stack's frames, is passed only if `to_end`. */
static inline void read_record(const struct ppu_jfr_chunk *chunk, struct ppu_jfr_cursor *cursor,
                               struct ppu_jfr_record *record, bool to_end)
{
    bool has_window =
        chunk->bytes.size - offset_of(chunk, cursor) >= WINDOW_SIZE + sizeof(uint64_t);
    if (record->type->has_only_varints && has_window && read_short_varints(cursor, record)) {
        return;
    }
    const struct ppu_jfr_field *field = record->type->fields.items;
    for (size_t left = record->type->fields.count; left; left--, field++) {
        if (field->encoding == PPU_JFR_VARINT && !field->is_array) {
            record->values[field->role] = ppu_jfr_varint(cursor);
        } else if (is_number(field)) {
            record->values[field->role] = read_value(cursor, field->encoding, field->type, 0);
        } else {
            record->values[field->role] = offset_of(chunk, cursor);
            if (to_end || left > 1 || !field->is_array) {
                pass_field(cursor, field, 0);
            }
        }
    }
}

void ppu_jfr_record_read(const struct ppu_jfr_chunk *chunk, struct ppu_jfr_cursor *cursor,
                         struct ppu_jfr_record *record)
{
    read_record(chunk, cursor, record, true);
}

static ppu_status read_pool(struct ppu_jfr_chunk *chunk, struct ppu_jfr_cursor *cursor,
                            struct ppu_error *err)
{
    uint64_t id = ppu_jfr_varint(cursor);
    struct ppu_jfr_type *type = ppu_jfr_type_by_id(&chunk->metadata, id);
    for (size_t count = ppu_jfr_count(cursor); count && !cursor->failed; count--) {
        if (!type) {
            return ppu_fail(err, PPU_BAD_PROFILE, PPU_JFR_DAMAGE_HINT,
                            "it has constants of the undeclared type %" PRIu64, id);
        }
        uint64_t key = ppu_jfr_varint(cursor);
        if (!ppu_map_has(&type->pool, key) &&
            !ppu_map_put(&type->pool, key, (uint32_t)offset_of(chunk, cursor))) {
            return ppu_out_of_memory(err);
        }
        read_value(cursor, type->encoding, type, 0);
    }
    return PPU_OK;
}

ppu_status ppu_jfr_checkpoint_read(struct ppu_jfr_chunk *chunk, struct ppu_jfr_cursor *cursor,
                                   struct ppu_error *err)
{
    ppu_jfr_varint(cursor);   /* Its time. */
    ppu_jfr_varint(cursor);   /* Its duration. */
    ppu_jfr_varint(cursor);   /* The distance to the one before. */
    ppu_jfr_fixed(cursor, 1); /* Why it was written. */
    for (size_t count = ppu_jfr_count(cursor); count && !cursor->failed; count--) {
        PPU_TRY(read_pool(chunk, cursor, err));
    }
    return PPU_OK;
}

static struct ppu_jfr_record record_at(struct ppu_jfr_chunk *chunk, const struct ppu_jfr_type *type,
                                       uint64_t offset)
{
    struct ppu_jfr_record record = {.type = type};
    struct ppu_jfr_cursor cursor = ppu_jfr_cursor_at(chunk->bytes, offset);
    read_record(chunk, &cursor, &record, false);
    chunk->bytes_looked_up += offset_of(chunk, &cursor) - offset;
    return record;
}

struct ppu_jfr_record ppu_jfr_look_up(struct ppu_jfr_chunk *chunk, const struct ppu_jfr_type *type,
                                      uint64_t key)
{
    uint32_t offset;
    return type && type->encoding == PPU_JFR_STRUCT && ppu_map_get(&type->pool, key, &offset)
               ? record_at(chunk, type, offset)
               : (struct ppu_jfr_record){0};
}

static void add_string_at(struct ppu_jfr_chunk *chunk, uint64_t offset, struct ppu_buffer *out)
{
    struct ppu_jfr_cursor cursor = ppu_jfr_cursor_at(chunk->bytes, offset);
    size_t size_before = out->size;
    uint64_t key;
    uint32_t pooled;
    if (ppu_jfr_string(&cursor, out, &key) &&
        ppu_map_get(&chunk->string_type->pool, key, &pooled)) {
        cursor = ppu_jfr_cursor_at(chunk->bytes, pooled);
        ppu_jfr_string(&cursor, out, &key);
    }
    chunk->bytes_looked_up += out->size - size_before;
}

void ppu_jfr_add_text(struct ppu_jfr_chunk *chunk, const struct ppu_jfr_record *record,
                      enum ppu_jfr_role role, struct ppu_buffer *out)
{
    const struct ppu_jfr_field *field = ppu_jfr_field_of(record->type, role);
    uint64_t value = record->values[role];
    for (unsigned i = 0; i < MAX_REFERENCES_TO_TEXT && field && !field->is_array; i++) {
        uint32_t offset = (uint32_t)value;
        if (field->is_pooled ? !ppu_map_get(&field->type->pool, value, &offset)
                             : is_number(field)) {
            return;
        }
        if (field->type->encoding == PPU_JFR_STRING) {
            add_string_at(chunk, offset, out);
            return;
        }
        value = record_at(chunk, field->type, offset).values[PPU_JFR_NAME];
        field = ppu_jfr_field_of(field->type, PPU_JFR_NAME);
    }
}

double ppu_jfr_real(const struct ppu_jfr_record *record, enum ppu_jfr_role role)
{
    const struct ppu_jfr_field *field = ppu_jfr_field_of(record->type, role);
    union {
        uint64_t bits;
        double value;
    } wide = {record->values[role]};
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)wide.bits};
    return !field                              ? 0
           : field->encoding == PPU_JFR_FLOAT  ? narrow.value
           : field->encoding == PPU_JFR_DOUBLE ? wide.value
                                               : (double)(int64_t)wide.bits;
}
