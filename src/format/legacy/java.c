/* Java's heapz and contentionz text. Its "addresses" are ids that a table at the end names. */
#include "base/clock.h"
#include "format/legacy/legacy.h"

enum { HEAP_SAMPLING_RATE = 512 * 1024 };

struct header {
    bool is_heap;
    int64_t period;
    const char *unit;
};

static bool starts(struct ppu_bytes input)
{
    struct ppu_bytes line = ppu_scan_line(&input);
    if (!ppu_bytes_is(line, "--- contentionz 1 ---")) {
        return ppu_bytes_is(line, "--- heapz 1 ---");
    }
    /* C++ programs write the same first line, but other attributes. */
    input = ppu_bytes_head(input, 1024);
    while (ppu_bytes_contains(line = ppu_scan_line(&input), "=")) {
        if (ppu_bytes_starts(line, "format") || ppu_bytes_starts(line, "resolution")) {
            return true;
        }
    }
    return false;
}

static ppu_status read_header(struct ppu_reader *reader, struct header *header)
{
    struct ppu_profile *profile = reader->profile;
    ppu_reader_next(reader);
    header->is_heap = ppu_bytes_contains(reader->line, "heapz");
    while (ppu_reader_next(reader)) {
        if (!ppu_bytes_contains(reader->line, "=")) {
            ppu_reader_unread(reader);
            break;
        }
        struct ppu_bytes value = reader->line;
        struct ppu_bytes key = ppu_bytes_trim(ppu_bytes_cut(&value, '='));
        value = ppu_bytes_trim(value);
        int64_t number;
        if (ppu_bytes_is(key, "resolution")) {
            header->unit = ppu_profile_text(profile, ppu_profile_string(profile, value));
        } else if (ppu_bytes_is(key, "sampling period") && ppu_scan_count(&value, &number)) {
            header->period = PPU_MAX(number, 1);
            ppu_profile_set_period(profile, "contentions", "count", number);
        } else if (ppu_bytes_is(key, "ms since reset") && ppu_scan_count(&value, &number)) {
            profile->duration_nanos = ppu_reader_multiply(reader, number, PPU_MILLISECOND);
        } else if (!ppu_bytes_is(key, "format") || !ppu_bytes_is(value, "java")) {
            return ppu_reader_expected(reader, "an attribute such as \"format = java\"");
        }
    }
    return header->unit ? PPU_OK : ppu_reader_expected(reader, "\"resolution = UNIT\"");
}

static ppu_status read_sample(struct ppu_reader *reader, const struct header *header)
{
    struct ppu_bytes line = reader->line;
    int64_t values[2];
    if (!ppu_scan_count(&line, &values[1]) || !ppu_scan_count(&line, &values[0]) ||
        !ppu_scan_literal(&line, "@") || (header->is_heap && !values[0])) {
        return ppu_reader_expected(reader, "\"AMOUNT COUNT @ STACK\"");
    }
    if (header->is_heap) {
        ppu_legacy_label_size(reader, values);
        ppu_legacy_unsample(reader, values, HEAP_SAMPLING_RATE);
    } else {
        values[0] = ppu_reader_multiply(reader, values[0], header->period);
        values[1] = ppu_reader_multiply(reader, values[1], header->period);
    }
    PPU_TRY(ppu_legacy_push_addresses(reader, line, 0));
    ppu_reader_add_sample(reader, values);
    return PPU_OK;
}

static void name_location(struct ppu_profile *profile, uint32_t location, struct ppu_bytes text)
{
    struct ppu_bytes name = text, file = PPU_LITERAL("");
    struct ppu_line line = {0};
    if (ppu_split_parentheses(&name, &file) && ppu_bytes_ends(name, " ")) {
        size_t size = file.size;
        line.line = ppu_split_line_number(&file);
        file = file.size == size ? ppu_base_name(file) : file;
    } else {
        name = ppu_bytes_contains(text, "generated stub/JIT") ? PPU_LITERAL("STUB") : text;
        file.size = 0;
    }
    struct ppu_function function = {.name = ppu_profile_string(profile, ppu_bytes_trim(name))};
    function.system_name = function.name;
    function.file = ppu_profile_string(profile, file);
    line.function = ppu_profile_function(profile, function);
    ppu_profile_set_lines(profile, location, &line, 1);
    profile->locations.items[location].address = 0;
}

ppu_status ppu_java_read_names(struct ppu_reader *reader)
{
    while (ppu_reader_next(reader)) {
        struct ppu_bytes line = reader->line;
        uint64_t id;
        uint32_t location;
        if (starts(line) || ppu_bytes_starts(line, "--- contentionz")) {
            ppu_reader_unread(reader);
            break;
        }
        if (ppu_bytes_starts(line, "---") || line.data[0] == '#') {
            continue;
        }
        if (!ppu_scan_literal(&line, "0x") || !ppu_scan_hex(&line, &id)) {
            return ppu_reader_expected(reader, "\"0xID NAME (FILE:LINE)\"");
        }
        if (line.size && ppu_map_get(&reader->addresses, id, &location)) {
            name_location(reader->profile, location, ppu_bytes_trim(line));
        }
    }
    return PPU_OK;
}

static ppu_status read_java(struct ppu_reader *reader)
{
    struct header header = {.period = 1};
    PPU_TRY(read_header(reader, &header));
    const char *const heap[] = {"inuse_objects", "count", "inuse_space", header.unit, NULL};
    const char *const contention[] = {"contentions", "count", "delay", header.unit, NULL};
    PPU_TRY(ppu_reader_columns(reader, header.is_heap ? heap : contention));
    ppu_legacy_declare(reader->profile, header.is_heap ? PPU_TYPE_HEAP : PPU_TYPE_CONTENTION);
    while (ppu_reader_next(reader)) {
        if (ppu_bytes_starts(reader->line, "0x") || ppu_bytes_starts(reader->line, "---")) {
            ppu_reader_unread(reader);
            break;
        }
        PPU_TRY(read_sample(reader, &header));
    }
    return ppu_java_read_names(reader);
}

const struct ppu_input_format ppu_java_format = {"Java text", starts, read_java};
