/* The table of formats, and the choice among them. */
#include "format/choose.h"

#include "base/text.h"
#include "format/foreign.h"
#include "format/perf/script.h"
#include "profile/codec.h"

enum {
    BYTES_TO_JUDGE = 1024,
    JSON_BYTES_TO_JUDGE = 256 << 10,
    MAX_LINES_ABOVE_HEADER = 1000,
    MAX_BYTES_ABOVE_HEADER = 64 << 10,
    /* How far a header is looked for, only to say why the input is not read. */
    MAX_BYTES_SEARCHED = 16 << 20,
};

static ppu_status read_pprof(struct ppu_reader *reader)
{
    struct ppu_bytes input = reader->rest;
    reader->rest.size = 0;
    reader->profile->counting = PPU_COUNTS_SINCE_START_IF_TIMED;
    return ppu_pprof_decode(input, reader->profile, reader->notes, reader->err);
}

static const struct ppu_input_format pprof_format = {"pprof", ppu_pprof_recognizes, read_pprof};

/* These have a magic number. */
static const struct ppu_input_format *const binary_formats[] = {
    &ppu_perf_data_format,
    &ppu_cpu_binary_format,
    &ppu_ior_format,
    &ppu_jfr_format,
};
static const struct ppu_input_format *const json_formats[] = {
    &ppu_chrome_format, &ppu_firefox_format, &ppu_v8_format, &ppu_speedscope_format};
/* These start with a line of their own, which may follow lines of a log. */
static const struct ppu_input_format *const headed_formats[] = {
    &ppu_symbolized_format, &ppu_heap_format,       &ppu_jemalloc_format,
    &ppu_java_format,       &ppu_contention_format, &ppu_go_count_format,
    &ppu_go_dump_format,    &ppu_threadz_format,    &ppu_perf_script_format,
};

static bool choose_among(const struct ppu_input_format *const *formats, size_t count,
                         struct ppu_choice *choice)
{
    for (size_t i = 0; i < count; i++) {
        if (formats[i]->starts(choice->input)) {
            choice->format = formats[i];
            return true;
        }
    }
    return false;
}

/* The keys that tell these apart can lie anywhere, but seldom far from the start. */
static bool choose_json(struct ppu_choice *choice)
{
    struct ppu_choice by_start = {.input = ppu_bytes_head(choice->input, JSON_BYTES_TO_JUDGE)};
    if (choose_among(json_formats, PPU_COUNT(json_formats), &by_start)) {
        choice->format = by_start.format;
        return true;
    }
    return choose_among(json_formats, PPU_COUNT(json_formats), choice);
}

/* Every pprof message has a control byte among its first tags. */
static bool looks_like_text(struct ppu_bytes input)
{
    input = ppu_bytes_head(input, BYTES_TO_JUDGE);
    for (size_t i = 0; i < input.size; i++) {
        if ((uint8_t)input.data[i] < ' ' && !ppu_is_space(input.data[i]) &&
            input.data[i] != '\033') {
            return false;
        }
    }
    return true;
}

/* A line of a log can pass for a perf header, and logs often quote goroutines. */
static bool is_believable(const struct ppu_choice *found, bool is_past_limit)
{
    if (found->format == &ppu_perf_script_format) {
        return is_past_limit ? ppu_perf_script_has_call_graph(found->input)
                             : !found->log_lines || ppu_perf_script_is_unmistakable(found->input);
    }
    return !is_past_limit || found->format != &ppu_go_dump_format;
}

/* Looks among the lines that may lie above a header, or else among those past that limit. */
static bool find_header(struct ppu_choice *choice, bool past_limit)
{
    struct ppu_reader lines = {.rest = choice->input};
    for (struct ppu_choice found = {.has_lines = true}; ppu_reader_next(&lines);) {
        size_t offset = (size_t)(lines.line_start - choice->input.data);
        found.input = ppu_bytes_skip(choice->input, offset);
        if (lines.line.data[0] == '#' && !ppu_perf_script_format.starts(found.input)) {
            continue;
        }
        bool is_past = found.log_lines > MAX_LINES_ABOVE_HEADER ||
                       (found.log_lines && offset > MAX_BYTES_ABOVE_HEADER);
        /* A fence means a document that quotes a profile. */
        if ((is_past && (!past_limit || offset > MAX_BYTES_SEARCHED)) ||
            ppu_bytes_starts(lines.line, "```")) {
            break;
        }
        found.above = ppu_bytes_head(choice->input, offset);
        found.lines_above = lines.line_number - 1;
        if (is_past == past_limit &&
            choose_among(headed_formats, PPU_COUNT(headed_formats), &found) &&
            is_believable(&found, is_past)) {
            *choice = found;
            return true;
        }
        found.log_lines++;
    }
    return false;
}

/* Gives line feeds to text whose lines end in a carriage return alone. */
static ppu_status mend_line_ends(struct ppu_bytes *text, struct ppu_buffer *storage,
                                 struct ppu_error *err)
{
    struct ppu_bytes trimmed = ppu_bytes_trim(*text);
    if (ppu_bytes_contains(trimmed, "\n") || !ppu_bytes_contains(trimmed, "\r")) {
        return PPU_OK;
    }
    PPU_AUTO_BUFFER mended = {0};
    for (size_t i = 0; i < text->size; i++) {
        ppu_buffer_putc(&mended, (char)(text->data[i] == '\r' ? '\n' : text->data[i]));
    }
    ppu_buffer_free(storage);
    *storage = ppu_buffer_take(&mended);
    *text = ppu_buffer_bytes(storage);
    return ppu_buffer_check(storage, err);
}

static bool choose_folded(struct ppu_choice *choice)
{
    static const struct ppu_input_format *const folded = &ppu_folded_format;
    return !memchr(choice->input.data, 0, PPU_MIN(choice->input.size, BYTES_TO_JUDGE)) &&
           choose_among(&folded, 1, choice);
}

static ppu_status refuse(struct ppu_choice *choice, bool is_text, struct ppu_error *err)
{
    if (is_text && find_header(choice, true)) {
        choice->content = PPU_CONTENT_UNREAD_PROFILE;
        return ppu_fail(err, PPU_NOT_PROFILE, "cut the profile out into a file of its own",
                        "has a %s header at line %zu, past the limit of %d lines or %d KiB of "
                        "other text above a profile",
                        choice->format->name, choice->lines_above + 1, MAX_LINES_ABOVE_HEADER,
                        MAX_BYTES_ABOVE_HEADER >> 10);
    }
    return ppu_foreign_describe(choice->input, is_text, &choice->content, err);
}

ppu_status ppu_format_choose(struct ppu_choice *choice, struct ppu_buffer *storage,
                             struct ppu_error *err)
{
    if (choose_among(binary_formats, PPU_COUNT(binary_formats), choice)) {
        return PPU_OK;
    }
    const char *original = choice->input.data;
    bool is_decoded = ppu_text_decode(&choice->input, storage);
    PPU_TRY(ppu_buffer_check(storage, err));
    struct ppu_bytes input = choice->input;
    if (is_decoded && ppu_bytes_trim(input).size == 0) {
        choice->content = PPU_CONTENT_EMPTY;
        return ppu_fail(err, PPU_BAD_PROFILE,
                        "the profiler was probably not stopped before the program exited",
                        "is empty");
    }
    if (ppu_foreign_is_redirected(input, input.data != original)) {
        return ppu_fail(
            err, PPU_BAD_PROFILE,
            "save it again without `>`, as with `curl.exe -o FILE` or `Invoke-WebRequest -OutFile "
            "FILE`",
            "is binary data that a redirect damaged: PowerShell's `>` rewrites it as text");
    }
    PPU_TRY(ppu_foreign_check(input, &choice->content, err));
    bool is_text = looks_like_text(input);
    if (!is_text && pprof_format.starts(input)) {
        choice->format = &pprof_format;
        return PPU_OK;
    }
    if (!choose_json(choice)) {
        PPU_TRY(mend_line_ends(&choice->input, storage, err));
        if (!find_header(choice, false) && !choose_folded(choice)) {
            return refuse(choice, is_text, err);
        }
    }
    if (!is_decoded) {
        return ppu_fail(err, PPU_BAD_PROFILE, "save it again, as UTF-8",
                        "is UTF-16 text that is truncated or damaged");
    }
    return PPU_OK;
}

bool ppu_format_recognizes_start(struct ppu_bytes start)
{
    PPU_AUTO_BUFFER storage = {0};
    struct ppu_choice choice = {.input = start.size ? start : PPU_LITERAL("")};
    struct ppu_error err;
    /* What is damaged or cut short here is for the full read to judge. */
    if (ppu_format_choose(&choice, &storage, &err) != PPU_NOT_PROFILE) {
        return true;
    }
    bool in_long_line = start.size > BYTES_TO_JUDGE && !ppu_bytes_contains(start, "\n");
    return in_long_line && looks_like_text(start) &&
           (ppu_bytes_contains(start, ";") || ppu_bytes_contains(start, "\"samples\""));
}

ppu_status ppu_format_is_boundary(struct ppu_bytes before, struct ppu_bytes next, bool *is_boundary,
                                  struct ppu_error *err)
{
    PPU_AUTO_BUFFER storage = {0};
    struct ppu_choice choice = {.input = next};
    ppu_status status = ppu_format_choose(&choice, &storage, err);
    /* These have no first line of their own, so any part of one looks like its start. */
    bool is_run_of_stacks =
        choice.format == &ppu_perf_script_format || choice.format == &ppu_go_dump_format;
    *is_boundary = status == PPU_OK && choice.format != &ppu_folded_format &&
                   (!is_run_of_stacks || (!choice.log_lines && ppu_bytes_ends(before, "\n\n")));
    return status == PPU_NO_MEMORY ? status : PPU_OK;
}
