/* The output of `perf script`: per sample a header, then one indented line per frame, leaf first.
 */
#include "format/perf/script.h"

#include "format/memory_map.h"
#include "format/perf/events.h"
#include "format/perf/frames.h"

enum { LONGEST_COMMAND = 15 };

struct script {
    struct ppu_reader *reader;
    struct ppu_perf_frames frames;
    struct ppu_perf_events events;
    struct ppu_perf_header header;
    bool in_sample;
    bool in_warning; /* From perf's "Warning:" up to the next sample. */
    size_t previous_line;
    size_t losses; /* Lines that tell of lost samples. */
    struct ppu_bytes first_loss;
};

/* perf pads a frame's address to 16 columns after a tab. */
static bool starts_with_padded_frame(struct ppu_bytes text)
{
    struct ppu_bytes line = ppu_bytes_cut(&text, '\n'), rest = line;
    struct ppu_bytes address = ppu_scan_word(&rest);
    return line.size - rest.size >= 17 && ppu_is_space(line.data[0]) && ppu_is_hex(address) &&
           (line.data[0] == '\t' || ppu_perf_frame_names_file(ppu_bytes_trim(line)));
}

/* Prose has indented lines that start with "a" or "added", which are hexadecimal too. */
static bool is_unpadded_frame(struct ppu_bytes line)
{
    struct ppu_bytes rest = line;
    struct ppu_bytes address = ppu_scan_word(&rest);
    bool has_digit = false;
    for (size_t i = 0; i < address.size; i++) {
        has_digit |= ppu_is_digit(address.data[i]);
    }
    return ppu_perf_is_frame(line) && !ppu_is_count(line) &&
           (has_digit || ppu_perf_frame_names_file(line));
}

/* A thread's name may start with "#" too. `below` follows the line. */
static bool is_comment(struct ppu_bytes line, const struct ppu_perf_header *header,
                       struct ppu_bytes below)
{
    bool has_fields = header->has_thread && (header->has_time || header->has_address);
    return ppu_bytes_starts(line, "#") && !has_fields &&
           (line.size == 1 || !starts_with_padded_frame(below));
}

static bool starts(struct ppu_bytes input)
{
    if (starts_with_padded_frame(input)) {
        return input.data[0] == '\t';
    }
    struct ppu_bytes line = ppu_scan_line(&input);
    struct ppu_perf_header header = ppu_perf_header_parse(line);
    if (!line.size || is_comment(line, &header, input)) {
        return false;
    }
    bool has_event = header.has_thread && header.event.size;
    if (header.has_time && has_event &&
        (header.has_period || !header.rest.size || ppu_bytes_contains(header.event, ":"))) {
        return true;
    }
    if (starts_with_padded_frame(input) ||
        (header.has_address && (header.has_thread || ppu_perf_frame_names_file(line)))) {
        return true;
    }
    bool is_indented = input.size && (input.data[0] == '\t' || input.data[0] == ' ');
    struct ppu_bytes next = ppu_scan_line(&input);
    bool has_frame = is_unpadded_frame(next) && (is_indented || ppu_perf_frame_names_file(next));
    return (header.has_time || has_event) &&
           (has_frame ||
            (ppu_perf_is_frame(header.rest) && ppu_perf_frame_names_file(header.rest)));
}

/* Indented prose and code can start with a number too. But perf pads to exactly 16 columns, or the
 * frame ends in the path of a binary. */
static bool starts_with_sure_frame(struct ppu_bytes text)
{
    enum { PADDED_WIDTH = 17 };
    struct ppu_bytes rest = text, lines = text, line = ppu_scan_line(&lines), file;
    struct ppu_bytes address = ppu_scan_word(&rest);
    bool is_exact =
        text.size - rest.size == PADDED_WIDTH && ppu_bytes_starts(text, "\t ") && address.size > 2;
    bool has_binary = ppu_split_parentheses(&line, &file) &&
                      (ppu_bytes_starts(file, "/") || ppu_bytes_starts(file, "[") ||
                       ppu_bytes_is(file, "inlined"));
    return starts_with_padded_frame(text) && (is_exact || has_binary);
}

bool ppu_perf_script_has_call_graph(struct ppu_bytes text)
{
    if (ppu_bytes_starts(text, "\t") && starts_with_sure_frame(text)) {
        return true;
    }
    ppu_scan_line(&text);
    return starts_with_sure_frame(text);
}

bool ppu_perf_script_is_unmistakable(struct ppu_bytes text)
{
    struct ppu_bytes rest = text;
    struct ppu_perf_header header = ppu_perf_header_parse(ppu_scan_line(&rest));
    return (header.has_thread && header.has_time && header.event.size) ||
           ppu_perf_script_has_call_graph(text);
}

static ppu_status end_sample(struct script *script)
{
    struct ppu_reader *reader = script->reader;
    if (!script->in_sample) {
        return PPU_OK;
    }
    script->in_sample = false;
    if (!reader->stack.count) {
        ppu_perf_frames_push_from_header(&script->frames, script->header.rest);
    }
    ppu_reader_text_label(reader, "comm", script->header.command);
    PPU_TRY(ppu_cancel_check(reader->options->cancel, reader->err));
    return ppu_perf_events_add_sample(&script->events, reader, &script->header);
}

void ppu_perf_relay_message(const struct ppu_notes *notes, struct ppu_bytes line)
{
    if (ppu_bytes_contains(line, " lost ") || ppu_bytes_contains(line, "data size field is 0")) {
        ppu_warn_of(notes, PPU_FLAW_LOST_SAMPLES,
                    "samples are missing; perf says: %.*s (record with a lower -F or a larger -m)",
                    PPU_BYTES_ARG(line));
    } else {
        ppu_detail(notes, "perf: %.*s", PPU_BYTES_ARG(line));
    }
}

/* Takes a line that perf printed to stderr, since some people save both streams in one file. */
static bool take_message(struct script *script, struct ppu_bytes line)
{
    static const char *const beginnings[] = {
        "No kallsyms or vmlinux", "no symbols found in ",  "[ perf record: ", "addr2line", "BFD: ",
        "Failed to open ",        "Check IO/CPU overload", "Processed "};
    script->in_warning |= ppu_bytes_starts(line, "Warning:") || ppu_bytes_starts(line, "WARNING:");
    bool is_message = script->in_warning || ppu_bytes_ends(line, "continuing without symbols");
    for (size_t i = 0; i < PPU_COUNT(beginnings); i++) {
        is_message |= ppu_bytes_starts(line, beginnings[i]);
    }
    if (is_message) {
        ppu_perf_relay_message(script->reader->notes, line);
    }
    return is_message;
}

/* perf prints these among the samples, where a hardware trace breaks off. */
static bool take_loss(struct script *script, struct ppu_bytes line)
{
    if (!ppu_bytes_starts(line, "instruction trace error type ") &&
        !ppu_bytes_starts(line, "unknown AUX error type ")) {
        return false;
    }
    if (!script->losses++) {
        script->first_loss = line;
    }
    return true;
}

/* With `-F ip,sym` only blank lines part the samples. */
static ppu_status read_line_without_headers(struct script *script, bool follows_blank)
{
    struct ppu_reader *reader = script->reader;
    if (follows_blank) {
        PPU_TRY(end_sample(script));
    }
    script->in_sample = true;
    return ppu_perf_frames_push(&script->frames, reader->line)
               ? PPU_OK
               : ppu_reader_expected(reader, "a frame");
}

/* Takes a frame that is not indented as perf does it, or the source line below a frame. */
static bool take_loose_frame(struct script *script, bool follows_blank)
{
    struct ppu_bytes line = script->reader->line;
    if (script->reader->line_start != line.data) {
        return ppu_perf_frames_push(&script->frames, line) ||
               ppu_perf_frames_add_source_line(&script->frames, line);
    }
    return !follows_blank && is_unpadded_frame(line) &&
           (script->header.has_time || ppu_perf_frame_names_file(line)) &&
           ppu_perf_frames_push(&script->frames, line);
}

/* perf prints a line break in a thread's name as it is. */
static bool is_start_of_command(const struct ppu_reader *reader)
{
    struct ppu_bytes below = reader->rest;
    return reader->line.size < LONGEST_COMMAND &&
           ppu_perf_header_parse(ppu_bytes_cut(&below, '\n')).has_time;
}

static ppu_status read_header(struct script *script, const struct ppu_perf_header *header)
{
    struct ppu_reader *reader = script->reader;
    bool is_record = ppu_bytes_starts(header->event, "PERF_RECORD_") ||
                     ppu_bytes_starts(header->rest, "PERF_RECORD_") ||
                     (!header->has_time && ppu_bytes_starts(reader->line, "PERF_RECORD_"));
    bool has_fields = header->has_thread || header->event.size || header->has_address ||
                      starts_with_padded_frame(reader->rest);
    if (!is_record && !header->has_time && (script->header.has_time || !has_fields)) {
        return is_start_of_command(reader)
                   ? PPU_OK
                   : ppu_reader_expected(reader, "a sample's header or a frame");
    }
    PPU_TRY(end_sample(script));
    if (!is_record) {
        script->header = *header;
        script->in_sample = true;
        script->in_warning = false;
    }
    return PPU_OK;
}

static ppu_status read_line(struct script *script, bool follows_blank)
{
    struct ppu_reader *reader = script->reader;
    struct ppu_bytes line = reader->line;
    if (script->in_sample && !follows_blank && reader->line_start[0] == '\t' &&
        ppu_perf_frames_push(&script->frames, line)) {
        return PPU_OK;
    }
    struct ppu_perf_header header = ppu_perf_header_parse(line);
    if (reader->line_start[0] == '#' && is_comment(line, &header, reader->rest)) {
        return PPU_OK;
    }
    bool is_surely_header =
        header.has_time || header.has_address || (header.has_thread && header.event.size);
    if (!is_surely_header && script->in_sample && take_loose_frame(script, follows_blank)) {
        return PPU_OK;
    }
    bool may_be_message = script->header.has_time
                              ? !header.has_time
                              : !is_surely_header && !starts_with_padded_frame(reader->rest);
    return may_be_message && take_message(script, line) ? PPU_OK : read_header(script, &header);
}

struct ppu_bytes ppu_perf_script_cut_line(struct ppu_bytes text)
{
    struct ppu_bytes last = ppu_bytes_cut_last(&text, '\n'), frame = ppu_bytes_trim(last), file;
    if (ppu_perf_frame_names_file(frame) && ppu_split_parentheses(&frame, &file) &&
        (ppu_bytes_contains(file, "/") || ppu_bytes_starts(file, "[") ||
         ppu_bytes_is(file, "inlined") || ppu_bytes_is(file, "unknown"))) {
        last.size = 0;
    }
    return last;
}

ppu_status ppu_perf_script_read(struct ppu_reader *reader, const struct ppu_perf_binaries *binaries)
{
    struct script script = {.reader = reader, .header = ppu_perf_header_parse(PPU_LITERAL(""))};
    PPU_TRY(ppu_reader_columns(reader, (const char *const[]){"samples", "count", NULL}));
    ppu_perf_frames_init(&script.frames, reader, binaries);
    bool has_headers =
        !ppu_bytes_starts(reader->rest, "\t") || !starts_with_padded_frame(reader->rest);
    for (struct ppu_bytes above = reader->above; above.size;) {
        take_loss(&script, ppu_scan_line(&above));
    }
    size_t cut_size = ppu_perf_script_cut_line(reader->rest).size;
    reader->rest.size -= cut_size;
    while (ppu_reader_next(reader)) {
        bool follows_blank = reader->line_number > script.previous_line + 1;
        script.previous_line = reader->line_number;
        if (take_loss(&script, reader->line)) {
            PPU_TRY(end_sample(&script));
            continue;
        }
        PPU_TRY(has_headers ? read_line(&script, follows_blank)
                            : read_line_without_headers(&script, follows_blank));
    }
    /* The sample that a cut fell into lacks its outer frames, so it is left out. */
    if (cut_size) {
        script.in_sample &= reader->line_number > script.previous_line ||
                            (!reader->stack.count && ppu_perf_is_frame(script.header.rest));
    }
    PPU_TRY(end_sample(&script));
    if (script.losses) {
        ppu_warn_of(reader->notes, PPU_FLAW_LOST_SAMPLES,
                    "samples are missing, since the trace breaks off %zu time(s); perf says: %.*s "
                    "(record less, or with a larger -m)",
                    script.losses, PPU_BYTES_ARG(script.first_loss));
    }
    ppu_perf_events_finish(&script.events, reader);
    ppu_memory_map_put_main_first(reader->profile);
    return PPU_OK;
}

static ppu_status read_text(struct ppu_reader *reader)
{
    return ppu_perf_script_read(reader, NULL);
}

const struct ppu_input_format ppu_perf_script_format = {"perf script", starts, read_text};
