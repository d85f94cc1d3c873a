#include "format/json/document.h"

#include <limits.h>
#include <locale.h>
#include <math.h>
#include <yajl/yajl_parse.h>

enum {
    MAX_DEPTH = 2048,
    KEY_SLOTS = 256,
    LONG_HEAD_SIZE = 1 + sizeof(uint32_t),
    SMALL_LIMIT = (PPU_JSON_INT32 - PPU_JSON_SMALL) << 8,
    DIGITS_IN_32_BITS = 9,
    MOST_EXACT_DIGITS = 18,
    CONTAINERS_BETWEEN_CANCEL_CHECKS = 1 << 16,
    STOP = 0,
    GO_ON = 1,
};

/* Why a callback stopped the parser. */
enum outcome { UNFINISHED, FINISHED, TOO_DEEP, TOO_MANY_REPEATS, OUT_OF_RANGE, CANCELLED };

struct packer {
    yajl_handle parser;
    struct ppu_bytes text;
    const struct ppu_cancel *cancel;
    struct ppu_buffer *out;
    struct ppu_bytes keys[KEY_SLOTS]; /* By hash. */
    uint8_t key_numbers[KEY_SLOTS];
    size_t opened_at[MAX_DEPTH]; /* In `out`, for each open container that is kept. */
    uint8_t kept_members[MAX_DEPTH];
    size_t depth;
    size_t unwanted_depth; /* Of the object whose unwanted member is being passed; else 0. */
    size_t containers;
    size_t lone_surrogates;
    enum outcome outcome;
};

static void free_parser(yajl_handle *parser)
{
    if (*parser) {
        yajl_free(*parser);
    }
}

static size_t slot_of(const struct packer *packer, struct ppu_bytes key)
{
    size_t slot = key.size ? key.size * 29 + (size_t)(uint8_t)key.data[0] * 7 +
                                 (uint8_t)key.data[key.size - 1]
                           : 0;
    while (packer->keys[slot %= KEY_SLOTS].data && !ppu_bytes_equal(packer->keys[slot], key)) {
        slot++;
    }
    return slot;
}

static inline void put(struct packer *packer, unsigned tag, const void *content, size_t size)
{
    struct ppu_buffer *out = packer->out;
    if (ppu_buffer_reserve(out, 1 + size)) {
        char *at = out->data + out->size;
        out->size += 1 + size;
        *at = (char)tag;
        memcpy(at + 1, content, size);
    }
}

static inline void put_integer(struct packer *packer, int64_t number)
{
    if (number >= 0 && number < PPU_JSON_SMALL) {
        put(packer, (unsigned)number, "", 0);
    } else if (number >= 0 && number < SMALL_LIMIT) {
        put(packer, PPU_JSON_SMALL + (unsigned)(number >> 8), &(uint8_t){(uint8_t)number}, 1);
    } else if (number == (int32_t)number) {
        put(packer, PPU_JSON_INT32, &(int32_t){(int32_t)number}, sizeof(int32_t));
    } else {
        put(packer, PPU_JSON_INT64, &number, sizeof number);
    }
}

static int stop(struct packer *packer, enum outcome outcome)
{
    packer->outcome = outcome;
    return STOP;
}

__attribute__((noinline)) static int on_unusual_number(struct packer *packer, const char *text,
                                                       size_t size)
{
    PPU_AUTO_FREE char *copy = ppu_strndup(text, size);
    locale_t plain = copy ? newlocale(LC_ALL_MASK, "C", NULL) : NULL;
    if (!plain) {
        packer->out->failed = true;
        return STOP;
    }
    double number = strtod_l(copy, NULL, plain);
    freelocale(plain);
    struct ppu_bytes rest = {copy, size};
    int64_t integer;
    if (ppu_scan_integer(&rest, &integer) && !rest.size) {
        put_integer(packer, integer);
    } else {
        put(packer, PPU_JSON_DOUBLE, &number, sizeof number);
    }
    return isfinite(number) ? GO_ON : stop(packer, OUT_OF_RANGE);
}

__attribute__((noinline)) static int on_decimal(struct packer *packer, const char *text,
                                                size_t size)
{
    if (size > MOST_EXACT_DIGITS + 1) {
        return on_unusual_number(packer, text, size);
    }
    bool is_negative = text[0] == '-';
    uint64_t digits = 0, divisor = 1;
    size_t at = is_negative;
    for (; at < size && ppu_is_digit(text[at]); at++) {
        digits = digits * 10 + (uint64_t)(text[at] - '0');
    }
    if (at == size && digits <= INT64_MAX) {
        put_integer(packer, is_negative ? -(int64_t)digits : (int64_t)digits);
        return GO_ON;
    }
    bool has_fraction = at < size && text[at] == '.';
    for (at += has_fraction; has_fraction && at < size && ppu_is_digit(text[at]); at++) {
        digits = digits * 10 + (uint64_t)(text[at] - '0');
        divisor *= 10;
    }
    /* Up to 2^53 both are exact, so the quotient is the nearest double. */
    if (at < size || digits > UINT64_C(1) << 53) {
        return on_unusual_number(packer, text, size);
    }
    double number = (is_negative ? -(double)digits : (double)digits) / (double)divisor;
    put(packer, PPU_JSON_DOUBLE, &number, sizeof number);
    return GO_ON;
}

/* Profiles are mostly small whole numbers, so those take the shortest way. */
static int on_number(void *context, const char *text, size_t size)
{
    struct packer *packer = context;
    if (packer->unwanted_depth) {
        return GO_ON;
    }
    uint32_t number = 0;
    for (size_t i = 0; i < size; i++) {
        if (!ppu_is_digit(text[i]) || size > DIGITS_IN_32_BITS) {
            return on_decimal(packer, text, size);
        }
        number = number * 10 + (uint32_t)(text[i] - '0');
    }
    put_integer(packer, number);
    return GO_ON;
}

static int on_null(void *context)
{
    struct packer *packer = context;
    if (!packer->unwanted_depth) {
        put(packer, PPU_JSON_OTHER, "", 0);
    }
    return GO_ON;
}

static int on_boolean(void *context, int value)
{
    (void)value;
    return on_null(context);
}

static int put_string(void *context, const unsigned char *text, size_t size)
{
    struct packer *packer = context;
    if (size <= UINT8_MAX) {
        put(packer, PPU_JSON_STRING, &(uint8_t){(uint8_t)size}, 1);
    } else {
        put(packer, PPU_JSON_STRING + PPU_JSON_LONG, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
    }
    ppu_buffer_append(packer->out, text, size);
    return GO_ON;
}

/* The string that the parser has just passed, with its quotes and escapes. */
static struct ppu_bytes last_string(const struct packer *packer)
{
    size_t end = yajl_get_bytes_consumed(packer->parser), start = end - 2;
    while (packer->text.data[start] != '"' || packer->text.data[start - 1] == '\\') {
        start--;
    }
    return (struct ppu_bytes){packer->text.data + start, end - start};
}

/* Whether `text` starts with the escape of a surrogate whose second digit is among `digits`. */
static bool starts_surrogate(struct ppu_bytes text, const char *digits)
{
    return text.size >= 6 && ppu_bytes_starts(text, "\\u") && (text.data[2] | 0x20) == 'd' &&
           text.data[3] && strchr(digits, text.data[3]);
}

/* JavaScript allows half a surrogate pair, which yajl garbles with the text after it. This escapes
 * the backslash of each, and returns how many there were. */
static size_t spell_out_lone_surrogates(struct ppu_bytes text, struct ppu_buffer *out)
{
    size_t count = 0;
    while (text.size) {
        bool high = starts_surrogate(text, "89abAB");
        bool paired = high && starts_surrogate(ppu_bytes_skip(text, 6), "cdefCDEF");
        if (!paired && (high || starts_surrogate(text, "cdefCDEF"))) {
            ppu_buffer_putc(out, '\\');
            count++;
        }
        size_t size = paired ? 12 : text.data[0] == '\\' ? 2 : 1;
        ppu_buffer_append(out, text.data, size);
        text = ppu_bytes_skip(text, size);
    }
    return count;
}

static yajl_handle new_parser(const yajl_callbacks *callbacks, struct packer *packer)
{
    yajl_handle parser = yajl_alloc(callbacks, NULL, packer);
    /* Bytes that are not UTF-8 are escaped later, as in any profile. */
    yajl_config(parser, yajl_dont_validate_strings, 1);
    return parser;
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
    static const yajl_callbacks string_only = {.yajl_string = put_string};
    struct packer *packer = context;
    if (packer->unwanted_depth) {
        return GO_ON;
    }
    /* yajl hands a string without escapes over in place. */
    bool has_escapes = (uintptr_t)text - (uintptr_t)packer->text.data >= packer->text.size;
    if (!has_escapes || !ppu_bytes_contains(last_string(packer), "\\u")) {
        return put_string(packer, text, size);
    }
    PPU_AUTO_BUFFER spelled = {0};
    packer->lone_surrogates += spell_out_lone_surrogates(last_string(packer), &spelled);
    PPU_AUTO(free_parser) yajl_handle parser = new_parser(&string_only, packer);
    packer->out->failed |= spelled.failed;
    return yajl_parse(parser, (const unsigned char *)ppu_buffer_text(&spelled), spelled.size) ==
           yajl_status_ok;
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
    struct packer *packer = context;
    if (packer->unwanted_depth && packer->unwanted_depth < packer->depth) {
        return GO_ON;
    }
    size_t slot = slot_of(packer, (struct ppu_bytes){(const char *)text, size});
    packer->unwanted_depth = packer->keys[slot].data ? 0 : packer->depth;
    if (packer->unwanted_depth) {
        return GO_ON;
    }
    put(packer, packer->key_numbers[slot], "", 0);
    /* Each look-up passes over all members, and only repeated keys can make them many. */
    return ++packer->kept_members[packer->depth - 1] < UINT8_MAX ? GO_ON
                                                                 : stop(packer, TOO_MANY_REPEATS);
}

static int open_container(struct packer *packer, enum ppu_json_tag tag)
{
    if (packer->depth == MAX_DEPTH) {
        return stop(packer, TOO_DEEP);
    }
    if (++packer->containers % CONTAINERS_BETWEEN_CANCEL_CHECKS == 0 &&
        ppu_cancel_requested(packer->cancel)) {
        return stop(packer, CANCELLED);
    }
    packer->kept_members[packer->depth] = 0;
    packer->opened_at[packer->depth++] = packer->out->size;
    if (!packer->unwanted_depth) {
        put(packer, tag, &(uint32_t){0}, sizeof(uint32_t));
    }
    return GO_ON;
}

static int on_object(void *context)
{
    return open_container(context, PPU_JSON_OBJECT);
}

static int on_array(void *context)
{
    return open_container(context, PPU_JSON_ARRAY);
}

static int on_close(void *context)
{
    struct packer *packer = context;
    struct ppu_buffer *out = packer->out;
    if (packer->unwanted_depth && packer->unwanted_depth < packer->depth) {
        packer->depth--;
        return GO_ON;
    }
    packer->unwanted_depth = 0;
    put(packer, PPU_JSON_END, "", 0);
    if (out->failed) {
        return STOP;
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
    return packer->depth ? GO_ON : stop(packer, FINISHED);
}

static ppu_status fail_at_position(const struct packer *packer, const char *fault,
                                   struct ppu_error *err)
{
    struct ppu_bytes before = ppu_bytes_head(packer->text, yajl_get_bytes_consumed(packer->parser));
    size_t line = 1;
    for (size_t i = 0; i < before.size; i++) {
        line += before.data[i] == '\n';
    }
    return ppu_fail(err, PPU_BAD_PROFILE, NULL, "line %zu, column %zu: invalid JSON: %.*s", line,
                    ppu_unended_line(before).size,
                    PPU_BYTES_ARG(ppu_bytes_trim(ppu_bytes_of(fault))));
}

static ppu_status explain(const struct packer *packer, yajl_status status, struct ppu_error *err)
{
    switch (packer->outcome) {
    case FINISHED:
        return PPU_OK;
    case TOO_DEEP:
        return ppu_fail(err, PPU_LIMIT, NULL, "the JSON nests deeper than the limit of %d levels",
                        MAX_DEPTH);
    case TOO_MANY_REPEATS:
        return fail_at_position(packer, "an object repeats its keys hundreds of times", err);
    case OUT_OF_RANGE:
        return fail_at_position(packer, "a number is out of range", err);
    case CANCELLED:
        return ppu_cancel_check(packer->cancel, err);
    case UNFINISHED:
        break;
    }
    if (status == yajl_status_ok) {
        return ppu_fail(err, PPU_BAD_PROFILE, NULL, "the JSON is truncated after %zu bytes",
                        packer->text.size);
    }
    unsigned char *fault = yajl_get_error(packer->parser, 0, NULL, 0);
    ppu_status failure = fail_at_position(packer, (const char *)fault, err);
    yajl_free_error(packer->parser, fault);
    return failure;
}

ppu_status ppu_json_read(struct ppu_reader *reader, const struct ppu_json_schema *schema,
                         struct ppu_buffer *storage, const struct ppu_json **root)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_close,
        .yajl_start_array = on_array,
        .yajl_end_array = on_close,
    };
    if (reader->rest.size > INT_MAX) {
        return ppu_fail(reader->err, PPU_LIMIT, NULL, "the JSON is larger than the limit of 2 GiB");
    }
    PPU_AUTO_FREE struct packer *packer = ppu_calloc(1, sizeof *packer);
    if (!packer) {
        return ppu_out_of_memory(reader->err);
    }
    PPU_AUTO(free_parser) yajl_handle parser = packer->parser = new_parser(&callbacks, packer);
    packer->text = reader->rest;
    packer->cancel = reader->options->cancel;
    packer->out = storage;
    for (size_t i = 0; i < schema->key_count; i++) {
        size_t slot = slot_of(packer, ppu_bytes_of(schema->keys[i]));
        packer->keys[slot] = ppu_bytes_of(schema->keys[i]);
        packer->key_numbers[slot] = (uint8_t)i;
    }
    yajl_status status =
        yajl_parse(parser, (const unsigned char *)packer->text.data, packer->text.size);
    if (status == yajl_status_ok && packer->depth == 1 && schema->may_lack_last_bracket) {
        on_close(packer);
    }
    PPU_TRY(ppu_buffer_check(storage, reader->err));
    PPU_TRY(explain(packer, status, reader->err));
    if (packer->lone_surrogates) {
        ppu_note(reader->notes, "escaped %zu lone surrogate(s) that are not valid UTF-8",
                 packer->lone_surrogates);
    }
    reader->rest = ppu_bytes_skip(reader->rest, yajl_get_bytes_consumed(parser));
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
    size_t size = strlen(quoted_key);
    for (const char *at; (at = memmem(input.data, input.size, quoted_key, size));) {
        input = ppu_bytes_skip(input, (size_t)(at - input.data) + size);
        ppu_scan_blanks(&input);
        if (ppu_bytes_starts(input, ":")) {
            return true;
        }
    }
    return false;
}
