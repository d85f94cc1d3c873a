/* The binary CPU profile of gperftools, and Java's variant of it. In the machine's words: the
 * header 0, 3, VERSION, MICROSECONDS, 0; records of COUNT, DEPTH, ADDRESSES; the record 0, 1, 0;
 * then text. */
#include "base/clock.h"
#include "format/legacy/legacy.h"
#include "format/memory_map.h"

enum { HEADER_WORDS = 5, JAVA_VERSION = 1, MAX_HANDLER_FRAMES = 2 };

struct words {
    struct ppu_bytes bytes;
    size_t width;
    bool big_endian;
};

struct record {
    uint64_t count;
    size_t depth;
    struct words addresses;
};

/* Frames that may be the signal handler's, which sit between the leaf and its caller. */
struct handler {
    uint64_t addresses[MAX_HANDLER_FRAMES];
    size_t count;
};

static uint64_t word_at(const struct words *words, size_t index)
{
    const char *bytes = words->bytes.data + index * words->width;
    uint64_t word = 0;
    for (size_t i = 0; i < words->width; i++) {
        word = word << 8 | (uint8_t)bytes[words->big_endian ? i : words->width - 1 - i];
    }
    return word;
}

static bool find_layout(struct ppu_bytes input, struct words *words)
{
    for (size_t i = 0; i < 4; i++) {
        *words = (struct words){input, i < 2 ? 4 : 8, i % 2};
        if (input.size >= HEADER_WORDS * words->width && word_at(words, 0) == 0 &&
            word_at(words, 1) == 3 && word_at(words, 2) <= JAVA_VERSION && word_at(words, 3) > 0 &&
            word_at(words, 4) == 0) {
            return true;
        }
    }
    return false;
}

static bool starts(struct ppu_bytes input)
{
    struct words words;
    return find_layout(input, &words);
}

/* False when no whole record is left. */
static bool next_record(struct words *words, struct record *record)
{
    size_t left = words->bytes.size / words->width;
    if (left < 2 || word_at(words, 1) > left - 2) {
        return false;
    }
    *record = (struct record){word_at(words, 0), (size_t)word_at(words, 1), *words};
    ppu_scan_advance(&record->addresses.bytes, 2 * words->width);
    ppu_scan_advance(&words->bytes, (2 + record->depth) * words->width);
    return true;
}

/* Cuts `words` down to the records, and leaves what follows them in reader->rest. */
static ppu_status find_records(struct ppu_reader *reader, struct words *words)
{
    struct words rest = *words;
    for (struct record record; rest.bytes.size;) {
        const char *start = rest.bytes.data;
        if (!next_record(&rest, &record)) {
            return ppu_fail(reader->err, PPU_BAD_PROFILE,
                            "the profiler was probably not stopped before the program exited",
                            "the CPU profile is truncated inside a sample, after %zu bytes",
                            reader->input.size);
        }
        if (record.count == 0 && record.depth == 1 && word_at(&record.addresses, 0) == 0) {
            words->bytes.size = (size_t)(start - words->bytes.data);
            reader->rest = rest.bytes;
            return PPU_OK;
        }
    }
    ppu_warn_of(reader->notes, PPU_FLAW_TRUNCATED,
                "the CPU profile has no end mark and no memory map, so it may be truncated");
    reader->rest = rest.bytes;
    return PPU_OK;
}

static size_t first_caller(const struct record *record, const struct handler *handler)
{
    size_t index = 1;
    for (size_t i = 0; i < handler->count; i++) {
        index +=
            index < record->depth && word_at(&record->addresses, index) == handler->addresses[i];
    }
    return index;
}

/* pprof's rule: a caller of the leaf that 31 in 32 records share belongs to the signal handler.
 * So does main, in a program with one hot function; the symbolizer decides by the name. */
static bool find_handler_frame(struct words records, struct handler *handler)
{
    uint64_t candidate = 0;
    size_t lead = 0, total = 0, matches = 0;
    struct record record;
    for (struct words rest = records; next_record(&rest, &record); total++) {
        size_t index = first_caller(&record, handler);
        if (index < record.depth) {
            uint64_t address = word_at(&record.addresses, index);
            candidate = lead ? candidate : address;
            lead = address == candidate ? lead + 1 : lead - 1;
        }
    }
    for (struct words rest = records; next_record(&rest, &record);) {
        size_t index = first_caller(&record, handler);
        matches += index < record.depth && word_at(&record.addresses, index) == candidate;
    }
    if (!matches || matches < total - total / 32) {
        return false;
    }
    handler->addresses[handler->count++] = candidate;
    return true;
}

static void push_stack(struct ppu_reader *reader, const struct record *record,
                       const struct handler *handler, bool is_java)
{
    if (!record->depth) {
        return;
    }
    uint64_t leaf = word_at(&record->addresses, 0);
    ppu_reader_push_address(reader, leaf);
    size_t caller = first_caller(record, handler);
    bool may_repeat_leaf = !is_java;
    for (size_t i = 1; i < record->depth; i++) {
        uint64_t address = word_at(&record->addresses, i);
        /* The signal handler and the unwinder may both report the leaf. */
        if (may_repeat_leaf && i <= caller && address == leaf) {
            may_repeat_leaf = false;
            continue;
        }
        ppu_reader_push_address(reader, address - !is_java);
        if (i < caller && !reader->profile->fault) {
            uint32_t location = reader->stack.items[reader->stack.count - 1];
            reader->profile->locations.items[location].may_be_signal_handler = true;
        }
    }
}

static int64_t signed_word(struct ppu_reader *reader, uint64_t word)
{
    return word <= INT64_MAX ? (int64_t)word
                             : ppu_profile_fail(reader->profile, PPU_PROFILE_OVERFLOW);
}

/* The text ends where an appended profile starts, with a zero byte. */
static ppu_status read_text(struct ppu_reader *reader, bool is_java)
{
    struct ppu_bytes all = reader->rest;
    size_t size = strnlen(all.data, all.size);
    reader->rest.size = size;
    PPU_TRY(is_java ? ppu_java_read_names(reader) : ppu_memory_map_read(reader));
    reader->rest = ppu_bytes_skip(all, size);
    size_t zeros = 0;
    while (zeros < reader->rest.size && !reader->rest.data[zeros]) {
        zeros++;
    }
    reader->rest.size = zeros == reader->rest.size ? 0 : reader->rest.size;
    return PPU_OK;
}

static ppu_status read_cpu(struct ppu_reader *reader)
{
    static const char *const columns[] = {"samples", "count", "cpu", "nanoseconds", NULL};
    struct words words;
    find_layout(reader->rest, &words);
    bool is_java = word_at(&words, 2) == JAVA_VERSION;
    int64_t period =
        ppu_reader_multiply(reader, signed_word(reader, word_at(&words, 3)), PPU_MICROSECOND);
    ppu_scan_advance(&words.bytes, HEADER_WORDS * words.width);
    PPU_TRY(ppu_reader_columns(reader, columns));
    ppu_legacy_declare(reader->profile, PPU_TYPE_CPU);
    ppu_profile_set_period(reader->profile, "cpu", "nanoseconds", period);
    PPU_TRY(find_records(reader, &words));

    struct handler handler = {0};
    bool may_have_handler = !is_java && !reader->options->has_no_handler_frames;
    while (may_have_handler && handler.count < MAX_HANDLER_FRAMES) {
        may_have_handler = find_handler_frame(words, &handler);
    }
    for (struct record record; next_record(&words, &record);) {
        int64_t count = signed_word(reader, record.count);
        push_stack(reader, &record, &handler, is_java);
        ppu_reader_add_sample(reader,
                              (int64_t[]){count, ppu_reader_multiply(reader, count, period)});
    }
    return read_text(reader, is_java);
}

const struct ppu_input_format ppu_cpu_binary_format = {"gperftools CPU", starts, read_cpu};
