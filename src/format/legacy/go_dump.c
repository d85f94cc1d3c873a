/* Go's dump of all goroutines: debug=2, runtime.Stack or SIGQUIT. */
#include "format/reader.h"

/* "goroutine 7 [select, 2 minutes]:", with further fields before the bracket in a crash. */
struct header {
    int64_t id;
    struct ppu_bytes state;
};

static bool scan_header(struct ppu_bytes line, struct header *header)
{
    if (!ppu_scan_literal(&line, "goroutine ") || !ppu_scan_count(&line, &header->id) ||
        !ppu_bytes_ends(line, ":")) {
        return false;
    }
    ppu_bytes_cut(&line, '[');
    bool has_state = ppu_bytes_contains(line, "]");
    line = ppu_bytes_cut(&line, ']');
    header->state = ppu_bytes_cut(&line, ',');
    return has_state;
}

static bool starts(struct ppu_bytes input)
{
    return scan_header(ppu_scan_line(&input), &(struct header){0});
}

/* The line below a call: "FILE:LINE +0x1d fp=... sp=... pc=...". */
static ppu_status read_place(struct ppu_reader *reader, struct ppu_bytes *place)
{
    if (!ppu_reader_next(reader)) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE, NULL,
                        "line %zu: the dump is truncated after a call", reader->line_number);
    }
    *place = reader->line;
    for (const char *space; (space = memrchr(place->data, ' ', place->size));) {
        struct ppu_bytes word = ppu_bytes_skip(*place, (size_t)(space - place->data) + 1);
        if (!ppu_bytes_starts(word, "+0x") && !ppu_bytes_contains(word, "=0x")) {
            break;
        }
        place->size = (size_t)(space - place->data);
    }
    return ppu_bytes_contains(*place, ":") ? PPU_OK : ppu_reader_expected(reader, "FILE:LINE");
}

static ppu_status push_call(struct ppu_reader *reader, struct ppu_bytes name)
{
    struct ppu_bytes place;
    PPU_TRY(read_place(reader, &place));
    int64_t line = ppu_split_line_number(&place);
    ppu_reader_push(reader, ppu_profile_frame(reader->profile, name, place, line));
    return PPU_OK;
}

/* The registers that end a crash, and what `go run` and `go test` print after it. */
static bool is_epilogue(struct ppu_bytes line)
{
    if (ppu_bytes_starts(line, "exit status ") || ppu_bytes_is(line, "-----")) {
        return true;
    }
    struct ppu_bytes name = ppu_scan_word(&line);
    ppu_scan_blanks(&line);
    return name.size <= 7 && ppu_bytes_starts(line, "0x") && ppu_is_hex(line);
}

static ppu_status read_goroutine(struct ppu_reader *reader, bool *elided)
{
    bool in_ancestor = false;
    while (ppu_reader_next(reader)) {
        struct ppu_bytes name = reader->line, ignored;
        if (scan_header(name, &(struct header){0})) {
            ppu_reader_unread(reader);
            break;
        }
        if (ppu_bytes_starts(name, "created by ")) {
            PPU_TRY(read_place(reader, &ignored)); /* It is no frame of this goroutine. */
        } else if (ppu_bytes_starts(name, "[originating from goroutine")) {
            in_ancestor = true;
        } else if (ppu_bytes_starts(name, "...") && ppu_bytes_ends(name, "elided...")) {
            *elided = true;
        } else if (ppu_split_parentheses(&name, &ignored) ||
                   ppu_bytes_is(name, "non-Go function")) {
            PPU_TRY(in_ancestor ? read_place(reader, &ignored) : push_call(reader, name));
        } else if (!ppu_bytes_ends(name, "stack unavailable") && !is_epilogue(name)) {
            return ppu_reader_expected(reader, "a call or \"goroutine ID [STATE]:\"");
        }
    }
    return PPU_OK;
}

/* Dumps that were appended have no mark between them, but an id that comes again belongs to the
 * next. That one begins with the goroutine that wrote it, which is running and often new. */
static ppu_status count_goroutines(const struct ppu_reader *reader, size_t *count)
{
    PPU_AUTO(ppu_map_free) struct ppu_map seen = {0};
    struct ppu_reader lines = {.rest = reader->rest};
    bool follows_writer = false;
    for (struct header header; ppu_reader_next(&lines);) {
        if (!scan_header(lines.line, &header)) {
            continue;
        }
        bool is_running = ppu_bytes_is(header.state, "running");
        if (ppu_map_has(&seen, (uint64_t)header.id)) {
            *count -= follows_writer && !is_running;
            break;
        }
        if (!ppu_map_put(&seen, (uint64_t)header.id, 0)) {
            return ppu_out_of_memory(reader->err);
        }
        follows_writer = is_running && *count > 0;
        ++*count;
    }
    return PPU_OK;
}

static ppu_status read_dump(struct ppu_reader *reader)
{
    static const int64_t one = 1;
    struct ppu_profile *profile = reader->profile;
    PPU_TRY(ppu_reader_columns(reader, (const char *const[]){"goroutine", "count", NULL}));
    ppu_profile_set_period(profile, "goroutine", "count", 1);
    profile->declared_type = PPU_TYPE_THREADS;
    profile->variant = PPU_VARIANT_GOROUTINE;
    bool elided = false;
    size_t count = 0;
    PPU_TRY(count_goroutines(reader, &count));
    for (struct header header;
         count && ppu_reader_next(reader) && scan_header(reader->line, &header); count--) {
        ppu_reader_text_label(reader, "state", header.state);
        PPU_TRY(read_goroutine(reader, &elided));
        ppu_reader_add_sample(reader, &one);
    }
    if (elided) {
        ppu_note(reader->notes, "Go left frames out of the deepest stacks in this dump");
    }
    return PPU_OK;
}

const struct ppu_input_format ppu_go_dump_format = {"goroutine dump", starts, read_dump};
