#include "format/json/document.h"

#include "base/word.h"
#include "format/json/parser.h"

#include <limits.h>
#include <locale.h>
#include <math.h>
#include <sys/mman.h>

enum {
    MAX_DEPTH = 2048,
    TABLE_DEPTH = 2,
    KEY_SLOTS = 256,
    LONG_HEAD_SIZE = 1 + sizeof(uint32_t),
    SMALL_LIMIT = (PPU_JSON_INT32 - PPU_JSON_SMALL) << 16,
    MOST_EXACT_DIGITS = 18,
    READ_AHEAD = MOST_EXACT_DIGITS + sizeof(uint64_t),
    STRETCH = 2 << 20, /* The parser pauses after this much text, which is one huge page. */
};

static const uint64_t powers_of_ten[MOST_EXACT_DIGITS] = {1,
                                                          10,
                                                          100,
                                                          1000,
                                                          10000,
                                                          100000,
                                                          1000000,
                                                          10000000,
                                                          100000000,
                                                          1000000000,
                                                          10000000000,
                                                          100000000000,
                                                          1000000000000,
                                                          10000000000000,
                                                          100000000000000,
                                                          1000000000000000,
                                                          10000000000000000,
                                                          100000000000000000};

/* Why a handler stopped the parser, unless memory ran out. */
enum objection { TOO_DEEP, TOO_MANY_REPEATS, OUT_OF_RANGE, CANCELLED };

struct position {
    const char *at;
    size_t lines_before;
    size_t column;
};

struct packer {
    struct ppu_buffer out;
    size_t depth;
    size_t unwanted_depth; /* Of the object whose unwanted member is being passed; else 0. */
    const char *table_key;
    bool is_in_table;          /* The top-level member at hand has that key. */
    uintptr_t next_pause;      /* A number that starts before it has READ_AHEAD bytes to read. */
    struct position kept_from; /* The text before it is given back. */
    struct ppu_reader *reader;
    struct ppu_buffer unescaped;
    size_t lone_surrogates;
    enum objection objection;
    struct ppu_bytes keys[KEY_SLOTS]; /* By hash. */
    uint8_t key_numbers[KEY_SLOTS];
    size_t opened_at[MAX_DEPTH]; /* In `out`, for each open container that is kept. */
    uint8_t kept_members[MAX_DEPTH];
};

static inline size_t slot_of(const struct packer *packer, struct ppu_bytes key)
{
    size_t slot = key.size ? key.size * 29 + (size_t)(uint8_t)key.data[0] * 7 +
                                 (uint8_t)key.data[key.size - 1]
                           : 0;
    while (packer->keys[slot %= KEY_SLOTS].data && !ppu_bytes_equal(packer->keys[slot], key)) {
        slot++;
    }
    return slot;
}

static bool object_to(struct packer *packer, enum objection objection)
{
    packer->objection = objection;
    return false;
}

static struct position position_of(struct position known, const char *at)
{
    for (const char *end; (end = memchr(known.at, '\n', (size_t)(at - known.at)));) {
        known = (struct position){end + 1, known.lines_before + 1, 0};
    }
    return (struct position){at, known.lines_before, known.column + (size_t)(at - known.at)};
}

static void plan_pause(struct packer *packer, const char *at)
{
    struct ppu_bytes text = packer->reader->rest;
    uintptr_t near_end = (uintptr_t)text.data + text.size - READ_AHEAD;
    packer->next_pause = PPU_MIN(((uintptr_t)at | (STRETCH - 1)) + 1, near_end);
}

/* Gives back the pages of text before `at`, so that the text and its packed form are never both
 * held whole. That saves a sixth to a third of the peak memory (bench/json_readers.py). */
__attribute__((noinline)) static bool pause_at(struct packer *packer, const char *at)
{
    const struct ppu_buffer *holder = packer->reader->holder;
    uintptr_t kept = (uintptr_t)packer->kept_from.at;
    uintptr_t from = kept + -kept % STRETCH, to = (uintptr_t)at - (uintptr_t)at % STRETCH;
    if (from < to && holder && kept - (uintptr_t)holder->data < holder->size) {
        packer->kept_from = position_of(packer->kept_from, (const char *)to);
        madvise((void *)from, to - from, MADV_DONTNEED);
        packer->reader->has_wiped = true;
    }
    plan_pause(packer, at);
    return !ppu_cancel_requested(packer->reader->options->cancel) || object_to(packer, CANCELLED);
}

/* `out` has the room. */
static inline void write_value(struct ppu_buffer *out, unsigned tag, const void *content,
                               size_t size)
{
    char *at = out->data + out->size;
    out->size += 1 + size;
    *at = (char)tag;
    memcpy(at + 1, content, size);
}

static inline void write_int32(struct ppu_buffer *out, int32_t number)
{
    if (number >= 0 && number < PPU_JSON_SMALL) {
        write_value(out, (unsigned)number, "", 0);
    } else if (number >= 0 && number < SMALL_LIMIT) {
        write_value(out, PPU_JSON_SMALL + (unsigned)(number >> 16), &(uint16_t){(uint16_t)number},
                    sizeof(uint16_t));
    } else {
        write_value(out, PPU_JSON_INT32, &number, sizeof number);
    }
}

/* This and the handlers give false when out of memory. */
static inline bool put(struct packer *packer, unsigned tag, const void *content, size_t size)
{
    if (!ppu_buffer_reserve(&packer->out, 1 + size)) {
        return false;
    }
    write_value(&packer->out, tag, content, size);
    return true;
}

static bool put_integer(struct packer *packer, int64_t number)
{
    if (number != (int32_t)number) {
        return put(packer, PPU_JSON_INT64, &number, sizeof number);
    }
    if (!ppu_buffer_reserve(&packer->out, 1 + sizeof(int32_t))) {
        return false;
    }
    write_int32(&packer->out, (int32_t)number);
    return true;
}

__attribute__((noinline)) static bool put_unusual_number(struct packer *packer, const char *text,
                                                         size_t size)
{
    PPU_AUTO_FREE char *copy = ppu_strndup(text, size);
    locale_t plain = copy ? newlocale(LC_ALL_MASK, "C", NULL) : NULL;
    if (!plain) {
        packer->out.failed = true;
        return false;
    }
    double number = strtod_l(copy, NULL, plain);
    freelocale(plain);
    struct ppu_bytes rest = {copy, size};
    int64_t integer;
    if (ppu_scan_integer(&rest, &integer) && !rest.size) {
        return put_integer(packer, integer);
    }
    return isfinite(number) ? put(packer, PPU_JSON_DOUBLE, &number, sizeof number)
                            : object_to(packer, OUT_OF_RANGE);
}

/* Of `size` digits, from one to eight, or -1 if one is no digit. It reads a whole word, and adds up
 * pairs, fours and eights, so that no branch depends on the length. */
static inline int32_t value_of_digits(const char *text, size_t size)
{
    uint64_t word = (ppu_word_at(text) ^ 0x3030303030303030) << 8 * (sizeof word - size);
    if (word & 0xf0f0f0f0f0f0f0f0) {
        return -1;
    }
    word = (word * (10 << 8 | 1) >> 8) & 0x00ff00ff00ff00ff;
    word = (word * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffff;
    return (int32_t)(word * (UINT64_C(10000) << 32 | 1) >> 32);
}

/* False if there is anything but digits. */
static inline bool append_digits(uint64_t *number, const char *text, const char *end)
{
    for (size_t size; text < end; text += size) {
        size = PPU_MIN((size_t)(end - text), sizeof(uint64_t));
        int32_t value = value_of_digits(text, size);
        if (value < 0) {
            return false;
        }
        *number = *number * powers_of_ten[size] + (uint64_t)value;
    }
    return true;
}

__attribute__((noinline)) static bool put_decimal(struct packer *packer, const char *text,
                                                  size_t size)
{
    bool is_negative = text[0] == '-';
    const char *end = text + size, *point = memchr(text, '.', size);
    uint64_t digits = 0;
    if (size > MOST_EXACT_DIGITS ||
        !append_digits(&digits, text + is_negative, point ? point : end)) {
        return put_unusual_number(packer, text, size);
    }
    if (!point) {
        return put_integer(packer, is_negative ? -(int64_t)digits : (int64_t)digits);
    }
    /* Up to 2^53 both are exact, so the quotient is the nearest double. */
    if (!append_digits(&digits, point + 1, end) || digits > UINT64_C(1) << 53) {
        return put_unusual_number(packer, text, size);
    }
    double number =
        (is_negative ? -(double)digits : (double)digits) / (double)powers_of_ten[end - point - 1];
    return put(packer, PPU_JSON_DOUBLE, &number, sizeof number);
}

__attribute__((noinline)) static bool on_number_at_pause(struct packer *packer, const char *text,
                                                         size_t size)
{
    return pause_at(packer, text) &&
           (packer->unwanted_depth || put_unusual_number(packer, text, size));
}

static bool on_number(void *context, const char *text, size_t size)
{
    struct packer *packer = context;
    if ((uintptr_t)text >= packer->next_pause) {
        return on_number_at_pause(packer, text, size);
    }
    if (packer->unwanted_depth) {
        return true;
    }
    /* Profiles are mostly short whole numbers. */
    int32_t number = size <= sizeof(uint64_t) ? value_of_digits(text, size) : -1;
    if (number < 0 || packer->out.capacity - packer->out.size < 1 + sizeof number) {
        return put_decimal(packer, text, size);
    }
    write_int32(&packer->out, number);
    return true;
}

static bool on_literal(void *context)
{
    struct packer *packer = context;
    return packer->unwanted_depth || put(packer, PPU_JSON_OTHER, "", 0);
}

static bool unescape(struct packer *packer, struct ppu_bytes *text, size_t *lone_surrogates)
{
    if (!ppu_buffer_reserve(&packer->unescaped, text->size)) {
        packer->out.failed = true;
        return false;
    }
    char *room = packer->unescaped.data;
    *text =
        (struct ppu_bytes){room, ppu_json_unescape(text->data, text->size, room, lone_surrogates)};
    return true;
}

/* Bytes that are not UTF-8 are escaped later, as in any profile. */
static bool on_string(void *context, const char *spelling, size_t size, bool has_escapes)
{
    struct packer *packer = context;
    struct ppu_bytes text = {spelling, size};
    if ((uintptr_t)spelling >= packer->next_pause && !pause_at(packer, spelling)) {
        return false;
    }
    if (packer->unwanted_depth) {
        return true;
    }
    if (has_escapes && !unescape(packer, &text, &packer->lone_surrogates)) {
        return false;
    }
    if (text.size <= UINT8_MAX) {
        put(packer, PPU_JSON_STRING, &(uint8_t){(uint8_t)text.size}, 1);
    } else {
        put(packer, PPU_JSON_STRING + PPU_JSON_LONG, &(uint32_t){(uint32_t)text.size},
            sizeof(uint32_t));
    }
    ppu_buffer_add(&packer->out, text);
    return !packer->out.failed;
}

static bool on_key(void *context, const char *spelling, size_t size, bool has_escapes)
{
    struct packer *packer = context;
    struct ppu_bytes text = {spelling, size};
    if (packer->unwanted_depth && packer->unwanted_depth < packer->depth) {
        return true;
    }
    if (packer->is_in_table && packer->depth == TABLE_DEPTH) {
        return on_string(context, spelling, size, has_escapes);
    }
    if (has_escapes && !unescape(packer, &text, &(size_t){0})) {
        return false;
    }
    if (packer->depth < TABLE_DEPTH && packer->table_key) {
        packer->is_in_table = ppu_bytes_is(text, packer->table_key);
    }
    size_t slot = slot_of(packer, text);
    packer->unwanted_depth = packer->keys[slot].data ? 0 : packer->depth;
    if (packer->unwanted_depth) {
        return true;
    }
    /* Each look-up passes over all members, and only repeated keys can make them many. */
    return ++packer->kept_members[packer->depth - 1] < UINT8_MAX
               ? put(packer, packer->key_numbers[slot], "", 0)
               : object_to(packer, TOO_MANY_REPEATS);
}

static bool open_container(struct packer *packer, enum ppu_json_tag tag)
{
    if (packer->depth == MAX_DEPTH) {
        return object_to(packer, TOO_DEEP);
    }
    packer->kept_members[packer->depth] = 0;
    packer->opened_at[packer->depth++] = packer->out.size;
    return packer->unwanted_depth || put(packer, tag, &(uint32_t){0}, sizeof(uint32_t));
}

static bool on_object(void *context)
{
    struct packer *packer = context;
    bool is_table = packer->is_in_table && packer->depth < TABLE_DEPTH;
    return open_container(packer, is_table ? PPU_JSON_ARRAY : PPU_JSON_OBJECT);
}

static bool on_array(void *context)
{
    return open_container(context, PPU_JSON_ARRAY);
}

static bool on_close(void *context)
{
    struct packer *packer = context;
    struct ppu_buffer *out = &packer->out;
    if (packer->unwanted_depth && packer->unwanted_depth < packer->depth) {
        packer->depth--;
        return true;
    }
    packer->unwanted_depth = 0;
    if (!put(packer, PPU_JSON_END, "", 0)) {
        return false;
    }
    size_t start = packer->opened_at[--packer->depth];
    char *head = out->data + start;
    uint32_t size = (uint32_t)(out->size - start - LONG_HEAD_SIZE);
    if (size <= UINT8_MAX) {
        head[1] = (char)size;
        memmove(head + 2, head + LONG_HEAD_SIZE, size);
        out->size = start + 2 + size;
    } else {
        head[0] = (char)(head[0] | PPU_JSON_LONG);
        memcpy(head + 1, &size, sizeof size);
    }
    return true;
}

static ppu_status fail_at(const struct packer *packer, size_t offset, const char *fault)
{
    struct position position = position_of(packer->kept_from, packer->reader->rest.data + offset);
    return ppu_fail(packer->reader->err, PPU_BAD_PROFILE, NULL,
                    "line %zu, column %zu: invalid JSON: %s", position.lines_before + 1,
                    position.column + 1, fault);
}

static ppu_status explain(const struct packer *packer, struct ppu_json_parsed parsed)
{
    struct ppu_error *err = packer->reader->err;
    switch (parsed.ending) {
    case PPU_JSON_COMPLETE:
        return PPU_OK;
    case PPU_JSON_TRUNCATED:
        return ppu_fail(err, PPU_BAD_PROFILE, NULL, "the JSON is truncated after %zu bytes",
                        parsed.size);
    case PPU_JSON_INVALID:
        return fail_at(packer, parsed.size, parsed.fault);
    case PPU_JSON_HUGE_NUMBER:
    case PPU_JSON_STOPPED:
        break;
    }
    switch (parsed.ending == PPU_JSON_HUGE_NUMBER ? OUT_OF_RANGE : packer->objection) {
    case TOO_DEEP:
        return ppu_fail(err, PPU_LIMIT, NULL, "the JSON nests deeper than the limit of %d levels",
                        MAX_DEPTH);
    case TOO_MANY_REPEATS:
        return fail_at(packer, parsed.size - 1, "an object repeats its keys hundreds of times");
    case OUT_OF_RANGE:
        return fail_at(packer, parsed.size - 1, "a number is out of range");
    case CANCELLED:
        break;
    }
    return ppu_cancel_check(packer->reader->options->cancel, err);
}

static struct packer *new_packer(struct ppu_reader *reader, const struct ppu_json_schema *schema)
{
    struct packer *packer = ppu_calloc(1, sizeof *packer);
    if (!packer) {
        return NULL;
    }
    packer->reader = reader;
    packer->table_key = schema->table_key;
    packer->kept_from.at = reader->rest.data;
    plan_pause(packer, reader->rest.data);
    for (size_t i = 0; i < schema->key_count; i++) {
        size_t slot = slot_of(packer, ppu_bytes_of(schema->keys[i]));
        packer->keys[slot] = ppu_bytes_of(schema->keys[i]);
        packer->key_numbers[slot] = (uint8_t)i;
    }
    /* Most profiles pack to less. Growing step by step would copy, and unused pages cost nothing.
     */
    ppu_buffer_reserve(&packer->out, reader->rest.size / 4 * 3);
    return packer;
}

ppu_status ppu_json_read(struct ppu_reader *reader, const struct ppu_json_schema *schema,
                         struct ppu_buffer *storage, const struct ppu_json **root)
{
    static const struct ppu_json_handlers handlers = {.literal = on_literal,
                                                      .number = on_number,
                                                      .string = on_string,
                                                      .key = on_key,
                                                      .open_array = on_array,
                                                      .open_object = on_object,
                                                      .close = on_close};
    if (reader->rest.size > INT_MAX) {
        return ppu_fail(reader->err, PPU_LIMIT, NULL, "the JSON is larger than the limit of 2 GiB");
    }
    PPU_AUTO_FREE struct packer *packer = new_packer(reader, schema);
    if (!packer) {
        return ppu_out_of_memory(reader->err);
    }
    struct ppu_json_parsed parsed =
        ppu_json_scan(reader->rest.data, reader->rest.size, &handlers, packer);
    if (parsed.ending == PPU_JSON_TRUNCATED && packer->depth == 1 &&
        schema->may_lack_last_bracket && on_close(packer)) {
        parsed.ending = PPU_JSON_COMPLETE;
        ppu_warn_of(reader->notes, PPU_FLAW_TRUNCATED,
                    "the list of events is not closed, so it is probably truncated and samples are "
                    "missing; stop the recording before it is copied");
    }
    ppu_buffer_free(&packer->unescaped);
    *storage = packer->out;
    PPU_TRY(ppu_buffer_check(storage, reader->err));
    PPU_TRY(explain(packer, parsed));
    if (packer->lone_surrogates) {
        ppu_note(reader->notes, "escaped %zu lone surrogate(s) that are not valid UTF-8",
                 packer->lone_surrogates);
    }
    reader->rest = ppu_bytes_skip(reader->rest, parsed.size);
    while (reader->rest.size && ppu_is_space(reader->rest.data[0])) {
        ppu_scan_advance(&reader->rest, 1);
    }
    if (!reader->rest.size && reader->holder) {
        ppu_buffer_free(reader->holder);
    }
    *root = (const struct ppu_json *)storage->data;
    return PPU_OK;
}

bool ppu_json_starts(struct ppu_bytes input)
{
    input = ppu_bytes_trim(input);
    return ppu_bytes_starts(input, "{") &&
           ppu_bytes_starts(ppu_bytes_trim(ppu_bytes_skip(input, 1)), "\"");
}

bool ppu_json_has_key(struct ppu_bytes input, const char *quoted_key)
{
    while (ppu_bytes_skip_past(&input, quoted_key)) {
        ppu_scan_blanks(&input);
        if (ppu_bytes_starts(input, ":")) {
            return true;
        }
    }
    return false;
}
