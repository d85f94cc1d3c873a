/* The output of `perf script`: per sample a header, then one indented line per frame, leaf first.
 */
#include "format/memory_map.h"
#include "format/perf/header.h"

struct event {
    struct ppu_bytes name;
    size_t column;
    bool has_period;
    int64_t assumed_period; /* What a sample without a period weighs. */
};

struct script {
    struct ppu_reader *reader;
    struct ppu_perf_header header;
    bool in_sample;

    size_t previous_line;
    struct event events[PPU_MAX_COLUMNS];
    size_t event_count;
    struct ppu_map mappings; /* By the string id of the file. */
    int64_t earliest, latest;
};

static void free_script(struct script *script)
{
    ppu_map_free(&script->mappings);
}

static bool is_frame(struct ppu_bytes line)
{
    return ppu_is_hex(ppu_scan_word(&line));
}

static bool names_file(struct ppu_bytes frame)
{
    struct ppu_bytes file;
    return ppu_split_parentheses(&frame, &file) && ppu_bytes_ends(frame, " ");
}

/* perf pads a frame's address to 16 columns after a tab. */
static bool starts_with_padded_frame(struct ppu_bytes text)
{
    struct ppu_bytes line = ppu_bytes_cut(&text, '\n'), rest = line;
    struct ppu_bytes address = ppu_scan_word(&rest);
    return line.size - rest.size >= 17 && ppu_is_space(line.data[0]) && ppu_is_hex(address) &&
           (line.data[0] == '\t' || names_file(ppu_bytes_trim(line)));
}

/* Prose has indented lines that start with "a" or "added", which are hexadecimal too. */
static bool is_unpadded_frame(struct ppu_bytes line)
{
    struct ppu_bytes rest = line;
    struct ppu_bytes address = ppu_scan_word(&rest);
    bool has_digit = false;
    for (size_t i = 0; i < address.size; i++) {
        has_digit |= address.data[i] >= '0' && address.data[i] <= '9';
    }
    return is_frame(line) && !ppu_is_count(line) && (has_digit || names_file(line));
}

static bool starts(struct ppu_bytes input)
{
    if (starts_with_padded_frame(input)) {
        return input.data[0] == '\t';
    }
    struct ppu_bytes line = ppu_scan_line(&input);
    if (!line.size || line.data[0] == '#') {
        return false;
    }
    struct ppu_perf_header header = ppu_perf_header_parse(line);
    bool has_event = header.has_thread && header.event.size;
    if (header.has_time && has_event &&
        (header.has_period || !header.rest.size || ppu_bytes_contains(header.event, ":"))) {
        return true;
    }
    if (starts_with_padded_frame(input) ||
        (header.has_address && (header.has_thread || names_file(line)))) {
        return true;
    }
    bool is_indented = input.size && (input.data[0] == '\t' || input.data[0] == ' ');
    struct ppu_bytes next = ppu_scan_line(&input);
    return (header.has_time || has_event) && ((is_indented && is_unpadded_frame(next)) ||
                                              (is_frame(header.rest) && names_file(header.rest)));
}

static uint32_t find_mapping(struct script *script, struct ppu_bytes file)
{
    struct ppu_profile *profile = script->reader->profile;
    uint32_t name = ppu_profile_string(profile, file), mapping = 0;
    if (name && !ppu_map_get(&script->mappings, name, &mapping)) {
        mapping = ppu_profile_add_mapping(
            profile, (struct ppu_mapping){.file = name, .has_functions = true});
        if (!ppu_map_put(&script->mappings, name, mapping)) {
            ppu_profile_fail(profile, PPU_PROFILE_NO_MEMORY);
        }
    }
    return mapping;
}

/* Addresses are dropped: perf prints some relative to the file and some not, and says not which. */
static uint32_t parse_frame(struct script *script, struct ppu_bytes symbol)
{
    struct ppu_bytes file = PPU_LITERAL("");
    struct ppu_bytes address = ppu_scan_word(&symbol);
    if (names_file(symbol)) {
        ppu_split_parentheses(&symbol, &file);
    }
    if (ppu_bytes_is(file, "inlined") || ppu_bytes_is(file, "[unknown]") ||
        ppu_bytes_is(file, "unknown")) {
        file.size = 0;
    }
    symbol = ppu_without_offset(ppu_bytes_trim(symbol));
    PPU_AUTO_BUFFER stand_in = {0};
    if (!symbol.size) {
        ppu_buffer_printf(&stand_in, "0x%.*s", PPU_BYTES_ARG(address));
        symbol = ppu_buffer_bytes(&stand_in);
    } else if (ppu_bytes_is(symbol, "[unknown]")) {
        struct ppu_bytes base = file.size ? ppu_base_name(file) : PPU_LITERAL("unknown");
        bool bracketed = ppu_bytes_starts(base, "[");
        ppu_buffer_printf(&stand_in, "%s%.*s%s", bracketed ? "" : "[", PPU_BYTES_ARG(base),
                          bracketed ? "" : "]");
        symbol = ppu_buffer_bytes(&stand_in);
    }
    if (stand_in.failed) {
        return ppu_profile_fail(script->reader->profile, PPU_PROFILE_NO_MEMORY);
    }
    struct ppu_location at = {.mapping = find_mapping(script, file)};
    return ppu_reader_location(script->reader, at, symbol, PPU_LITERAL(""), 0);
}

/* False for a line that is no frame. */
static bool push_frame(struct script *script, struct ppu_bytes line)
{
    uint64_t key;
    if (ppu_reader_push_known(script->reader, line, &key)) {
        return true;
    }
    if (!is_frame(line)) {
        return false;
    }
    ppu_reader_push_new(script->reader, key, parse_frame(script, line));
    return true;
}

/* Without a call graph the only frame ends the header, after a tracepoint's own fields. */
static void push_header_frame(struct script *script)
{
    struct ppu_bytes rest = script->header.rest;
    if ((!ppu_bytes_starts(rest, "0x") && push_frame(script, rest)) || !names_file(rest)) {
        return;
    }
    for (struct ppu_bytes from = rest, word; (word = ppu_scan_word(&rest)).size; from = rest) {
        if (word.size >= 12 && ppu_is_hex(word)) {
            push_frame(script, from);
            return;
        }
    }
}

/* With -F +srcline, "FILE:LINE" or "FILE[OFFSET]" follows a frame. False for another line. */
static bool add_source_line(struct ppu_reader *reader)
{
    struct ppu_profile *profile = reader->profile;
    struct ppu_bytes file = reader->line;
    file.size -= ppu_bytes_ends(file, " (inlined)") ? strlen(" (inlined)") : 0;
    size_t size = file.size;
    int64_t line = ppu_split_line_number(&file);
    if (file.size == size) {
        return ppu_bytes_ends(file, "]") || ppu_bytes_ends(file, ":?");
    }
    uint32_t *top = reader->stack.count ? &reader->stack.items[reader->stack.count - 1] : NULL;
    if (line && top && *top) {
        uint32_t name = profile->functions.items[ppu_location_lines(profile, *top)->function].name;
        *top = ppu_reader_location(reader, profile->locations.items[*top],
                                   profile->strings.items[name], file, line);
    }
    return true;
}

/* "cycles" for "cycles:ppp" and "cpu_core/cycles/u"; a tracepoint keeps both its parts. */
static struct ppu_bytes plain_event_name(struct ppu_bytes event)
{
    struct ppu_bytes rest = event;
    struct ppu_bytes name = ppu_bytes_cut(&rest, '/');
    if (rest.size) {
        struct ppu_bytes terms = ppu_bytes_cut(&rest, '/');
        struct ppu_bytes term = ppu_bytes_cut(&terms, ',');
        bool is_unit = ppu_bytes_is(name, "cpu") || ppu_bytes_starts(name, "cpu_") ||
                       ppu_bytes_starts(name, "armv");
        if (!is_unit) {
            return name;
        }
        if (!term.size || ppu_bytes_contains(term, "=")) {
            return event;
        }
        event = term;
    }
    rest = event;
    name = ppu_bytes_cut(&rest, ':');
    for (size_t i = 0; i < rest.size; i++) {
        if (!strchr("ukhIGHpPSDWebR", rest.data[i])) {
            return event;
        }
    }
    return name;
}

static bool has_column(const struct ppu_profile *profile, uint32_t name)
{
    for (size_t i = 0; i < profile->column_count; i++) {
        if (profile->columns[i].name == name) {
            return true;
        }
    }
    return false;
}

static struct event add_event(struct script *script)
{
    struct ppu_reader *reader = script->reader;
    struct ppu_profile *profile = reader->profile;
    const struct ppu_perf_header *header = &script->header;
    struct event event = {
        .name = header->event, .has_period = header->has_period, .assumed_period = 1};
    struct ppu_bytes plain =
        header->event.size ? plain_event_name(header->event) : PPU_LITERAL("events");
    bool is_clock = ppu_bytes_is(plain, "cpu-clock") || ppu_bytes_is(plain, "task-clock");
    bool is_cpu = is_clock || ppu_bytes_is(plain, "cycles") || ppu_bytes_is(plain, "cpu-cycles") ||
                  ppu_bytes_is(plain, "cpu_cycles");
    bool is_time = is_clock && header->has_period;
    if ((is_cpu || !header->event.size) && !header->has_period && reader->options->hz > 0) {
        event.assumed_period = ppu_reader_round(reader, 1e9 / reader->options->hz);
        is_time = is_cpu = true;
    }
    if (!header->event.size && !is_time) {
        return event; /* A period of something unknown says nothing: only count the samples. */
    }
    uint32_t name = ppu_profile_string(profile, is_time ? PPU_LITERAL("cpu") : plain);
    if (has_column(profile, name)) {
        name = ppu_profile_string(profile, header->event);
    }
    event.column = ppu_profile_add_column(profile, ppu_profile_text(profile, name),
                                          is_time ? "nanoseconds" : "count");
    if (is_time && !profile->period) {
        ppu_profile_set_period(profile, "cpu", "nanoseconds",
                               header->has_period ? header->period : event.assumed_period);
        profile->default_column_name = name;
    } else if (is_cpu && !profile->default_column_name) {
        profile->default_column_name = name;
    }
    profile->declared_type = is_cpu ? PPU_TYPE_CPU : profile->declared_type;
    return event;
}

static ppu_status begin_sample(struct script *script, const struct ppu_perf_header *header)
{
    struct ppu_reader *reader = script->reader;
    if (!header->has_time && !header->has_thread && !header->event.size && !header->has_address &&
        !starts_with_padded_frame(reader->rest)) {
        return ppu_reader_expected(reader, "a sample's header or a frame");
    }
    script->header = *header;
    script->in_sample = true;
    if (header->has_time) {
        script->earliest = PPU_MIN(script->earliest, header->nanos);
        script->latest = PPU_MAX(script->latest, header->nanos);
    }
    return PPU_OK;
}

static ppu_status end_sample(struct script *script)
{
    struct ppu_reader *reader = script->reader;
    const struct ppu_perf_header *header = &script->header;
    if (!script->in_sample) {
        return PPU_OK;
    }
    script->in_sample = false;
    size_t index = 0;
    while (index < script->event_count &&
           !ppu_bytes_equal(script->events[index].name, header->event)) {
        index++;
    }
    if (index == script->event_count) {
        struct event added = add_event(script);
        PPU_TRY(ppu_profile_check(reader->profile, reader->err));
        script->events[script->event_count++] = added;
    }
    const struct event *event = &script->events[index];
    if (event->column && event->has_period != header->has_period) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE, NULL,
                        "line %zu: only some samples of %.*s have a period", reader->line_number,
                        PPU_BYTES_ARG(event->name));
    }
    if (!reader->stack.count) {
        push_header_frame(script);
    }
    int64_t values[PPU_MAX_COLUMNS];
    memset(values, 0, reader->profile->column_count * sizeof *values);
    values[event->column] = header->has_period ? header->period : event->assumed_period;
    values[0] = 1;
    ppu_reader_text_label(reader, "comm", header->command);
    ppu_reader_add_sample(reader, values);
    return PPU_OK;
}

/* What perf prints to stderr, for those who saved both streams. */
static bool is_message(struct ppu_bytes line)
{
    return ppu_bytes_ends(line, "continuing without symbols") ||
           ppu_bytes_starts(line, "No kallsyms or vmlinux");
}

/* With `-F ip,sym` only blank lines part the samples. */
static ppu_status read_line_without_headers(struct script *script)
{
    struct ppu_reader *reader = script->reader;
    if (reader->line_number > script->previous_line + 1) {
        PPU_TRY(end_sample(script));
    }
    script->previous_line = reader->line_number;
    script->in_sample = true;
    return push_frame(script, reader->line) ? PPU_OK : ppu_reader_expected(reader, "a frame");
}

static ppu_status read_line(struct script *script)
{
    struct ppu_reader *reader = script->reader;
    struct ppu_bytes line = reader->line;
    if (script->in_sample && reader->line_start[0] == '\t' && push_frame(script, line)) {
        return PPU_OK;
    }
    if (reader->line_start[0] == '#' || is_message(line)) {
        return PPU_OK;
    }
    struct ppu_perf_header header = ppu_perf_header_parse(line);
    bool is_surely_header =
        header.has_time || header.has_address || (header.has_thread && header.event.size);
    if (!is_surely_header && reader->line_start != line.data && script->in_sample &&
        (push_frame(script, line) || add_source_line(reader))) {
        return PPU_OK;
    }
    if (script->in_sample && script->header.has_time && !header.has_time &&
        !ppu_bytes_starts(line, "PERF_RECORD_")) {
        return ppu_reader_expected(reader, "a sample's header or a frame");
    }
    PPU_TRY(end_sample(script));
    bool is_sample = !ppu_bytes_starts(header.event, "PERF_RECORD_") &&
                     !ppu_bytes_starts(header.rest, "PERF_RECORD_") &&
                     !ppu_bytes_starts(line, "PERF_RECORD_");
    return is_sample ? begin_sample(script, &header) : PPU_OK;
}

static ppu_status read_script(struct ppu_reader *reader)
{
    PPU_AUTO(free_script) struct script script = {.reader = reader, .earliest = INT64_MAX};
    PPU_TRY(ppu_reader_columns(reader, (const char *const[]){"samples", "count", NULL}));
    script.header = ppu_perf_header_parse(PPU_LITERAL(""));
    bool has_headers =
        !ppu_bytes_starts(reader->rest, "\t") || !starts_with_padded_frame(reader->rest);
    while (ppu_reader_next(reader)) {
        PPU_TRY(has_headers ? read_line(&script) : read_line_without_headers(&script));
    }
    PPU_TRY(end_sample(&script));
    /* perf's clock starts at boot, so it gives a duration but no start time. */
    reader->profile->duration_nanos = PPU_MAX(script.latest - script.earliest, 0);
    ppu_memory_map_put_main_first(reader->profile);
    return PPU_OK;
}

const struct ppu_input_format ppu_perf_script_format = {"perf script", starts, read_script};
