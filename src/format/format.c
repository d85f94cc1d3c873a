/* The table of formats, and the choice among them. */
#include "base/text.h"
#include "format/foreign.h"
#include "format/perf_header.h"
#include "format/reader.h"
#include "profile/codec.h"
#include "profile/units.h"

enum {
    BYTES_TO_JUDGE = 1024,
    MAX_LINES_ABOVE_HEADER = 1000,
    MAX_BYTES_ABOVE_HEADER = 64 << 10,
    MAX_APPENDED_PROFILES = 1000
};

static ppu_status read_pprof(struct ppu_reader *reader)
{
    struct ppu_bytes input = reader->rest;
    reader->rest.size = 0;
    return ppu_pprof_decode(input, reader->profile, reader->notes, reader->err);
}

static const struct ppu_input_format pprof_format = {"pprof", ppu_pprof_recognizes, read_pprof};

/* These have a magic number. */
static const struct ppu_input_format *const binary_formats[] = {
    &ppu_perf_data_format,
    &ppu_cpu_binary_format,
    &ppu_ior_format,
};
static const struct ppu_input_format *const json_formats[] = {&ppu_v8_format,
                                                              &ppu_speedscope_format};
/* These start with a line of their own, which may follow lines of a log. */
static const struct ppu_input_format *const headed_formats[] = {
    &ppu_heap_format,     &ppu_jemalloc_format, &ppu_java_format,    &ppu_contention_format,
    &ppu_go_count_format, &ppu_go_dump_format,  &ppu_threadz_format, &ppu_perf_script_format,
};

struct choice {
    const struct ppu_input_format *format;
    struct ppu_bytes input; /* From the header on. */
    size_t lines_above;
    size_t log_lines; /* Those of them that are neither blank nor comments. */
};

static bool choose_among(const struct ppu_input_format *const *formats, size_t count,
                         struct choice *choice)
{
    for (size_t i = 0; i < count; i++) {
        if (formats[i]->starts(choice->input)) {
            choice->format = formats[i];
            return true;
        }
    }
    return false;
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

static bool find_header(struct choice *choice)
{
    struct ppu_reader lines = {.rest = choice->input};
    struct choice found = {0};
    while (found.log_lines <= MAX_LINES_ABOVE_HEADER && ppu_reader_next(&lines)) {
        size_t offset = (size_t)(lines.line_start - choice->input.data);
        if (lines.line.data[0] == '#') {
            continue;
        }
        /* A fence means a document that quotes a profile. */
        if ((found.log_lines && offset > MAX_BYTES_ABOVE_HEADER) ||
            ppu_bytes_starts(lines.line, "```")) {
            break;
        }
        found.input = ppu_bytes_skip(choice->input, offset);
        found.lines_above = lines.line_number - 1;
        if (choose_among(headed_formats, PPU_COUNT(headed_formats), &found)) {
            *choice = found;
            return true;
        }
        found.log_lines++;
    }
    return false;
}

/* For text whose lines end in a carriage return alone. */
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

/* Fails unless it finds a format. `storage` holds the input if it had to be converted. */
static ppu_status choose(struct choice *choice, struct ppu_buffer *storage, struct ppu_error *err)
{
    if (choose_among(binary_formats, PPU_COUNT(binary_formats), choice)) {
        return PPU_OK;
    }
    const char *original = choice->input.data;
    ppu_text_decode(&choice->input, storage);
    PPU_TRY(ppu_buffer_check(storage, err));
    struct ppu_bytes input = choice->input;
    if (ppu_bytes_trim(input).size == 0) {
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
    PPU_TRY(ppu_foreign_check(input, err));
    bool is_text = looks_like_text(input);
    if (!is_text && pprof_format.starts(input)) {
        choice->format = &pprof_format;
        return PPU_OK;
    }
    PPU_TRY(mend_line_ends(&choice->input, storage, err));
    input = choice->input;
    if (choose_among(json_formats, PPU_COUNT(json_formats), choice) || find_header(choice)) {
        return PPU_OK;
    }
    if (!memchr(input.data, 0, PPU_MIN(input.size, BYTES_TO_JUDGE)) &&
        ppu_folded_format.starts(input)) {
        choice->format = &ppu_folded_format;
        return PPU_OK;
    }
    return ppu_foreign_describe(input, is_text, err);
}

/* Reads each of the profiles that were appended to one another. */
static ppu_status read_all(struct ppu_reader *reader, const struct ppu_input_format *format)
{
    for (size_t count = 1;; count++) {
        reader->first_location = reader->profile->locations.count;
        ppu_status status = format->read(reader);
        /* Lack of memory gives ids of 0, which can look like a fault of the input. */
        PPU_TRY(ppu_profile_check(reader->profile, reader->err));
        PPU_TRY(status);
        if (!reader->rest.size) {
            if (count > 1) {
                ppu_note(reader->notes, "holds %zu profiles, which are added up", count);
            }
            return PPU_OK;
        }
        if (!format->starts(reader->rest)) {
            return ppu_fail(reader->err, PPU_BAD_PROFILE, NULL,
                            "%zu bytes of something else follow the profile", reader->rest.size);
        }
        if (count == MAX_APPENDED_PROFILES) {
            return ppu_fail(reader->err, PPU_LIMIT, "split it into several files",
                            "holds more than the limit of %d profiles", MAX_APPENDED_PROFILES);
        }
        /* The next profile's addresses belong to another process. */
        ppu_map_free(&reader->addresses);
        ppu_map_free(&reader->frame_texts);
        ppu_profile_forget_indexes(reader->profile);
    }
}

static void note_changes(const struct ppu_reader *reader, const struct choice *choice)
{
    if (choice->log_lines) {
        ppu_note(reader->notes, "skipped %zu line%s above the profile's header",
                 choice->lines_above, choice->lines_above == 1 ? "" : "s");
    }
    if (reader->rounded) {
        ppu_note(reader->notes, "rounded fractional weights to whole numbers, keeping their total "
                                "(-unit keeps fractions of a time or size)");
    }
    if (reader->hid_runtime_frames) {
        ppu_note(reader->notes,
                 "left out the frames of Go's runtime that the text form does not name");
    }
}

ppu_status ppu_format_read(struct ppu_bytes input, const struct ppu_read_options *options,
                           const struct ppu_notes *notes, struct ppu_profile **profile,
                           const char **format, struct ppu_error *err)
{
    static const struct ppu_read_options defaults;
    PPU_AUTO_BUFFER storage = {0};
    struct choice choice = {.input = input.size ? input : PPU_LITERAL("")};
    PPU_TRY(choose(&choice, &storage, err));
    PPU_AUTO(ppu_reader_free)
    struct ppu_reader reader = {
        .input = input,
        .rest = choice.input,
        .line = PPU_LITERAL(""),
        .line_number = choice.lines_above,
        .options = options ? options : &defaults,
        .notes = notes,
        .err = err,
        .profile = ppu_profile_new(),
    };
    if (!reader.profile) {
        return ppu_out_of_memory(err);
    }
    ppu_status status = read_all(&reader, choice.format);
    if (status == PPU_BAD_PROFILE && choice.log_lines && choice.format == &ppu_go_dump_format) {
        return ppu_fail(err, PPU_NOT_PROFILE, "cut the dump out into a file of its own",
                        "is a log with goroutine stacks among other lines (%s)", err->message);
    }
    /* Without a time, a perf header is too easily imitated by some line deep in a text. */
    if (status == PPU_BAD_PROFILE && choice.log_lines && choice.format == &ppu_perf_script_format &&
        !ppu_perf_header_parse(ppu_scan_line(&choice.input)).has_time) {
        return ppu_fail(err, PPU_NOT_PROFILE,
                        "if it holds perf's output, cut that out into a file of its own",
                        "is text in no known profile format (as perf script: %s)", err->message);
    }
    PPU_TRY(status);
    note_changes(&reader, &choice);
    *format = choice.format->name;
    *profile = PPU_TAKE(reader.profile);
    return PPU_OK;
}

bool ppu_format_recognizes_start(struct ppu_bytes start)
{
    PPU_AUTO_BUFFER storage = {0};
    struct choice choice = {.input = start.size ? start : PPU_LITERAL("")};
    struct ppu_error err;
    /* What is damaged or cut short here is for the full read to judge. */
    if (choose(&choice, &storage, &err) != PPU_NOT_PROFILE) {
        return true;
    }
    bool in_long_line = start.size > BYTES_TO_JUDGE && !ppu_bytes_contains(start, "\n");
    return in_long_line && looks_like_text(start) &&
           (ppu_bytes_contains(start, ";") || ppu_bytes_contains(start, "\"samples\""));
}

bool ppu_format_is_folded(struct ppu_bytes input)
{
    PPU_AUTO_BUFFER storage = {0};
    struct choice choice = {.input = input.size ? input : PPU_LITERAL("")};
    struct ppu_error err;
    return choose(&choice, &storage, &err) == PPU_OK && choice.format == &ppu_folded_format;
}

ppu_status ppu_read_options_check(const struct ppu_read_options *options, struct ppu_error *err)
{
    struct ppu_unit unit = ppu_unit_parse(options->unit ? options->unit : "");
    if (unit.dimension == PPU_UNIT_OTHER) {
        return ppu_fail(err, PPU_USAGE,
                        "use count, a time such as ns, us, ms or s, or a size such as bytes or kb",
                        "-unit %s is not known", options->unit);
    }
    if (!(options->hz >= 0 && options->hz <= 1e9)) {
        return ppu_fail(err, PPU_USAGE, NULL, "-hz must be above 0 and at most 1000000000");
    }
    if (options->hz > 0 && unit.dimension != PPU_UNIT_COUNT) {
        return ppu_fail(
            err, PPU_USAGE, "give one of the two",
            "-hz turns counts into time, but -unit %s says that the weights are no counts",
            options->unit);
    }
    return ppu_ior_check_options(options, err);
}
