/* What `jeprof --raw` and gperftools' `pprof --raw` write: a table of names, then the profile. */
#include "format/legacy/legacy.h"

struct table {
    PPU_ARRAY(struct ppu_bytes) names;
    struct ppu_map by_address;
    PPU_ARRAY(struct ppu_line) lines; /* Of the location being named. */
};

static void free_table(struct table *table)
{
    free(table->names.items);
    ppu_map_free(&table->by_address);
    free(table->lines.items);
}

static bool starts(struct ppu_bytes input)
{
    return ppu_bytes_is(ppu_scan_line(&input), "--- symbol");
}

static ppu_status read_table(struct ppu_reader *reader, struct table *table)
{
    ppu_reader_next(reader);
    while (ppu_reader_next(reader) && !ppu_bytes_is(reader->line, "---")) {
        struct ppu_bytes line = reader->line;
        uint64_t address;
        if (ppu_bytes_starts(line, "binary=")) {
            continue;
        }
        if (!ppu_scan_hex(&line, &address)) {
            return ppu_reader_expected(reader, "\"ADDRESS NAME\"");
        }
        line = ppu_bytes_trim(line);
        bool is_name = line.size && !ppu_bytes_starts(line, "0x") && !ppu_bytes_is(line, "??");
        if (is_name && (!ppu_map_put(&table->by_address, address, (uint32_t)table->names.count) ||
                        !PPU_PUSH(table->names, line))) {
            return ppu_out_of_memory(reader->err);
        }
    }
    return PPU_OK;
}

static ppu_status read_profile(struct ppu_reader *reader)
{
    static const struct ppu_input_format *const formats[] = {
        &ppu_jemalloc_format, &ppu_heap_format, &ppu_contention_format, &ppu_cpu_binary_format};
    if (ppu_reader_next(reader) && ppu_bytes_starts(reader->line, "--- ")) {
        for (size_t i = 0; i < PPU_COUNT(formats); i++) {
            if (formats[i]->starts(reader->rest)) {
                return formats[i]->read(reader);
            }
        }
    }
    return ppu_reader_expected(reader, "\"--- heap\" or \"--- profile\", and the profile below it");
}

/* Takes the innermost function off "outer--inner". */
static struct ppu_bytes cut_innermost(struct ppu_bytes *names)
{
    for (size_t end = names->size; end-- > 2;) {
        struct ppu_bytes before = ppu_bytes_head(*names, end);
        if (ppu_bytes_ends(before, "--") && !ppu_bytes_ends(before, "operator--")) {
            struct ppu_bytes innermost = ppu_bytes_skip(*names, end);
            names->size = end - 2;
            return innermost;
        }
    }
    struct ppu_bytes only = *names;
    names->size = 0;
    return only;
}

static ppu_status name_location(struct ppu_reader *reader, struct table *table, uint32_t id)
{
    struct ppu_profile *profile = reader->profile;
    uint64_t address = profile->locations.items[id].address;
    uint32_t entry = UINT32_MAX;
    /* We step back into the call from every address of a heap stack, jeprof not from the first. */
    if (!ppu_map_get(&table->by_address, address, &entry)) {
        ppu_map_get(&table->by_address, address + 1, &entry);
    }
    if (entry >= table->names.count) {
        return PPU_OK;
    }
    table->lines.count = 0;
    for (struct ppu_bytes names = table->names.items[entry]; names.size;) {
        uint32_t name = ppu_profile_string(profile, cut_innermost(&names));
        struct ppu_function function = {.name = name, .system_name = name};
        if (!PPU_PUSH(table->lines,
                      (struct ppu_line){.function = ppu_profile_function(profile, function)})) {
            return ppu_out_of_memory(reader->err);
        }
    }
    ppu_profile_set_lines(profile, id, table->lines.items, table->lines.count);
    profile->mappings.items[profile->locations.items[id].mapping].has_functions =
        profile->locations.items[id].mapping != 0;
    return PPU_OK;
}

static ppu_status read_symbolized(struct ppu_reader *reader)
{
    PPU_AUTO(free_table) struct table table = {0};
    PPU_TRY(read_table(reader, &table));
    PPU_TRY(read_profile(reader));
    for (size_t id = 1; id < reader->profile->locations.count; id++) {
        PPU_TRY(name_location(reader, &table, (uint32_t)id));
    }
    return PPU_OK;
}

const struct ppu_input_format ppu_symbolized_format = {"symbolized text", starts, read_symbolized};
