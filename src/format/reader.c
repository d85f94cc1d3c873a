#include "format/reader.h"

#include <math.h>

enum { FRAMES_PER_BYTE = 16, FRAMES_FOR_ANY_INPUT = 16 << 20 };

void ppu_reader_free(struct ppu_reader *reader)
{
    ppu_profile_free(reader->profile);
    for (size_t i = 0; i < reader->emitted.count; i++) {
        ppu_profile_free(reader->emitted.items[i]);
    }
    free(reader->emitted.items);
    free(reader->stack.items);
    free(reader->labels.items);
    ppu_map_free(&reader->addresses);
    ppu_map_free(&reader->frame_texts);
    ppu_map_free(&reader->mappings);
}

ppu_status ppu_reader_emit(struct ppu_reader *reader, struct ppu_profile **profile)
{
    PPU_TRY(ppu_profile_check(*profile, reader->err));
    if (!PPU_PUSH(reader->emitted, *profile)) {
        return ppu_out_of_memory(reader->err);
    }
    *profile = NULL;
    return PPU_OK;
}

bool ppu_reader_next(struct ppu_reader *reader)
{
    while (reader->rest.size) {
        const char *end = memchr(reader->rest.data, '\n', reader->rest.size);
        size_t size = end ? (size_t)(end - reader->rest.data) + 1 : reader->rest.size;
        reader->line_start = reader->rest.data;
        reader->line = ppu_bytes_trim((struct ppu_bytes){reader->rest.data, size});
        ppu_scan_advance(&reader->rest, size);
        reader->line_number++;
        /* Joining files leaves their byte order marks in the middle. */
        if (ppu_bytes_starts(reader->line, "\xef\xbb\xbf")) {
            reader->line_start = reader->line.data + 3;
            reader->line = ppu_bytes_trim(ppu_bytes_skip(reader->line, 3));
        }
        if (reader->line.size) {
            return true;
        }
    }
    return false;
}

void ppu_reader_unread(struct ppu_reader *reader)
{
    reader->rest.size += (size_t)(reader->rest.data - reader->line_start);
    reader->rest.data = reader->line_start;
    reader->line_number--;
}

ppu_status ppu_reader_expected(struct ppu_reader *reader, const char *what)
{
    bool cut_off = reader->rest.size == 0 && reader->rest.data[-1] != '\n';
    return ppu_fail(reader->err, PPU_BAD_PROFILE,
                    cut_off ? "the input ends inside this line, so it may be truncated" : NULL,
                    "line %zu: expected %s, found \"%.*s\"", reader->line_number, what,
                    PPU_BYTES_ARG(reader->line));
}

ppu_status ppu_reader_columns(struct ppu_reader *reader, const char *const *names_and_units)
{
    struct ppu_profile *profile = reader->profile;
    bool is_first = profile->column_count == 0;
    bool same = true;
    size_t count = 0;
    for (const char *const *pair = names_and_units; pair[0]; pair += 2, count++) {
        if (is_first) {
            ppu_profile_add_column(profile, pair[0], pair[1]);
        }
        same = same && profile->columns[count].name == ppu_profile_cstring(profile, pair[0]) &&
               profile->columns[count].unit == ppu_profile_cstring(profile, pair[1]);
    }
    PPU_TRY(ppu_profile_check(profile, reader->err));
    if (!same || count != profile->column_count) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE, "put each profile in a file of its own",
                        "holds several profiles, and their columns differ");
    }
    return PPU_OK;
}

uint32_t ppu_remember_id(struct ppu_profile *profile, struct ppu_map *map, uint64_t key,
                         uint32_t id)
{
    return ppu_map_put(map, key, id) ? id : ppu_profile_fail(profile, PPU_PROFILE_NO_MEMORY);
}

void ppu_reader_push_address(struct ppu_reader *reader, uint64_t address)
{
    uint32_t location;
    if (!ppu_map_get(&reader->addresses, address, &location)) {
        location =
            ppu_profile_location(reader->profile, (struct ppu_location){.address = address}, NULL);
        ppu_remember_id(reader->profile, &reader->addresses, address, location);
    }
    ppu_reader_push(reader, location);
}

bool ppu_reader_push_known(struct ppu_reader *reader, struct ppu_bytes text, uint64_t *key)
{
    uint32_t location;
    *key = ppu_hash_text(text, 0);
    if (!ppu_map_get(&reader->frame_texts, *key, &location)) {
        return false;
    }
    ppu_reader_push(reader, location);
    return true;
}

void ppu_reader_push_new(struct ppu_reader *reader, uint64_t key, uint32_t location)
{
    ppu_remember_id(reader->profile, &reader->frame_texts, key, location);
    ppu_reader_push(reader, location);
}

void ppu_reader_push_name(struct ppu_reader *reader, struct ppu_bytes name)
{
    uint64_t key;
    if (!ppu_reader_push_known(reader, name, &key)) {
        ppu_reader_push_new(reader, key,
                            ppu_profile_frame(reader->profile, name, PPU_LITERAL(""), 0));
    }
}

void ppu_reader_reverse_stack(struct ppu_reader *reader)
{
    uint32_t *frames = reader->stack.items;
    for (size_t low = 0, high = reader->stack.count; low + 1 < high; low++, high--) {
        PPU_SWAP(frames[low], frames[high - 1]);
    }
}

uint32_t ppu_reader_location(struct ppu_reader *reader, struct ppu_location at,
                             struct ppu_bytes name, struct ppu_bytes file, int64_t line)
{
    struct ppu_profile *profile = reader->profile;
    struct ppu_function function = {.name = ppu_profile_string(profile, name)};
    function.system_name = function.name;
    function.file = ppu_profile_string(profile, file);
    struct ppu_line only = {.function = ppu_profile_function(profile, function), .line = line};
    at.line_count = 1;
    return ppu_profile_location(profile, at, &only);
}

void ppu_reader_label(struct ppu_reader *reader, struct ppu_label label)
{
    if (!PPU_PUSH(reader->labels, label)) {
        ppu_profile_fail(reader->profile, PPU_PROFILE_NO_MEMORY);
    }
}

void ppu_reader_text_label(struct ppu_reader *reader, const char *key, struct ppu_bytes text)
{
    if (text.size) {
        struct ppu_label label = {.key = ppu_profile_cstring(reader->profile, key)};
        label.text = ppu_profile_string(reader->profile, text);
        ppu_reader_label(reader, label);
    }
}

uint32_t ppu_reader_thread_label(struct ppu_profile *profile, struct ppu_bytes name)
{
    if (!name.size) {
        return 0;
    }
    struct ppu_label label = {.key = ppu_profile_cstring(profile, "thread")};
    label.text = ppu_profile_string(profile, name);
    return ppu_profile_label_set(profile, &label, 1);
}

void ppu_reader_add_labelled_sample(struct ppu_reader *reader, uint32_t label_set,
                                    const int64_t *values)
{
    static const uint32_t no_frames[1];
    ppu_profile_add_sample(reader->profile, reader->stack.count ? reader->stack.items : no_frames,
                           reader->stack.count, label_set, values);
    reader->stack.count = 0;
}

void ppu_reader_add_sample(struct ppu_reader *reader, const int64_t *values)
{
    uint32_t label_set = 0;
    if (reader->labels.count) {
        label_set =
            ppu_profile_label_set(reader->profile, reader->labels.items, reader->labels.count);
    }
    ppu_reader_add_labelled_sample(reader, label_set, values);
    reader->labels.count = 0;
}

ppu_status ppu_reader_spend_frames(struct ppu_reader *reader, size_t count)
{
    size_t limit = FRAMES_FOR_ANY_INPUT + FRAMES_PER_BYTE * (reader->input.size + reader->fed_size);
    reader->frames_spelled_out += count;
    if (reader->frames_spelled_out > limit) {
        return ppu_fail(reader->err, PPU_LIMIT, NULL,
                        "its stacks add up to more than the limit of %zu frames for its size",
                        limit);
    }
    return PPU_OK;
}

int64_t ppu_reader_multiply(struct ppu_reader *reader, int64_t a, int64_t b)
{
    int64_t product;
    return __builtin_mul_overflow(a, b, &product)
               ? ppu_profile_fail(reader->profile, PPU_PROFILE_OVERFLOW)
               : product;
}

int64_t ppu_reader_truncate(struct ppu_reader *reader, double value)
{
    return fabs(value) < 0x1p63 ? (int64_t)value
                                : ppu_profile_fail(reader->profile, PPU_PROFILE_OVERFLOW);
}

int64_t ppu_reader_round_weight(struct ppu_reader *reader, double weight)
{
    /* Scaling a decimal fraction leaves an error of a few bits, which is no true fraction. */
    if (fabs(weight - round(weight)) <= fabs(weight) * 1e-12) {
        return ppu_reader_round(reader, weight);
    }
    int64_t whole = ppu_reader_round(reader, weight + reader->rounding_debt);
    reader->rounding_debt += weight - (double)whole;
    reader->rounded = true;
    return whole;
}
