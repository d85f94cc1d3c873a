/* Runs the reader that an input needs. */
#include "base/digest.h"
#include "format/choose.h"
#include "format/feed.h"
#include "format/perf/script.h"
#include "profile/units.h"

enum { MAX_APPENDED_PROFILES = 1000, MAGIC_SIZE = 4 };

static const struct ppu_read_options default_options;

/* Begins the profile that is appended to the one that was just read. */
static ppu_status begin_next(struct ppu_reader *reader)
{
    if (!reader->format->starts(reader->rest)) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE, NULL,
                        "%zu bytes of something else follow the profile", reader->rest.size);
    }
    if (reader->emitted.count >= MAX_APPENDED_PROFILES) {
        return ppu_fail(reader->err, PPU_LIMIT, "split it into several files",
                        "holds more than the limit of %d profiles", MAX_APPENDED_PROFILES);
    }
    /* The next profile's id is taken from its bytes after it is read, so those must stay. */
    reader->holder = NULL;
    ppu_map_free(&reader->addresses);
    ppu_map_free(&reader->frame_texts);
    ppu_map_free(&reader->mappings);
    ppu_profile_free(reader->profile);
    reader->profile = ppu_profile_new();
    return reader->profile ? PPU_OK : ppu_out_of_memory(reader->err);
}

/* Each profile's id follows from its own bytes, so that appending to a file leaves the earlier ids
 * as they were. Blank lines between two profiles belong to neither. */
static uint64_t fingerprint(const struct ppu_choice *choice, const char *start, const char *end)
{
    struct ppu_bytes bytes = {start, (size_t)(end - start)};
    return ppu_fingerprint(choice->has_lines ? ppu_bytes_trim(bytes) : bytes, 0);
}

/* Gives one profile for each that was appended, since snapshots must not be added up. */
static ppu_status read_all(struct ppu_reader *reader, const struct ppu_choice *choice)
{
    const char *start = choice->input.data - choice->above.size;
    const char *end = choice->input.data + choice->input.size;
    /* This comes first, since a reader that takes all of its input may free or wipe it. */
    uint64_t whole = fingerprint(choice, start, end);
    for (size_t count = 1;; count++) {
        size_t first = reader->emitted.count;
        ppu_status status = reader->format->read(reader);
        /* Lack of memory gives ids of 0, which can look like a fault of the input. */
        PPU_TRY(ppu_profile_check(reader->profile, reader->err));
        PPU_TRY(status);
        whole = reader->fed_id ? reader->fed_id : whole;
        const char *next = reader->rest.size ? reader->rest.data : end;
        uint64_t id = count == 1 && (next == end || reader->has_wiped)
                          ? whole
                          : fingerprint(choice, start, next);
        if (reader->profile->column_count || reader->emitted.count == first) {
            PPU_TRY(ppu_reader_emit(reader, &reader->profile));
        }
        uint64_t count_of_type[PPU_TYPE_COUNT] = {0};
        for (size_t i = first; i < reader->emitted.count; i++) {
            struct ppu_profile *profile = reader->emitted.items[i];
            profile->content_id =
                ppu_fingerprint_number(count_of_type[profile->declared_type]++, id);
        }
        if (next == end) {
            if (count > 1) {
                ppu_note(reader->notes, "it holds %zu appended profiles; read each", count);
            }
            return PPU_OK;
        }
        PPU_TRY(begin_next(reader));
        start = next;
    }
}

/* A line that is cut short can still be read: as a shorter name, address or number. */
static void warn_of_cut(const struct ppu_reader *reader, const struct ppu_choice *choice)
{
    if (!choice->has_lines && choice->format != &ppu_folded_format) {
        return;
    }
    struct ppu_bytes text = choice->input;
    struct ppu_bytes last = choice->format == &ppu_perf_script_format
                                ? ppu_perf_script_cut_line(text)
                                : ppu_bytes_cut_last(&text, '\n');
    if (choice->has_lines && last.size) {
        ppu_warn_of(reader->notes, PPU_FLAW_TRUNCATED,
                    "the text ends inside a line, so it is probably truncated and samples are "
                    "missing; copy or write it again");
    } else if (choice->format == &ppu_folded_format && last.size &&
               last.size < choice->input.size && ppu_is_digit(last.data[last.size - 1])) {
        /* Some writers leave the last line end out, so this is no warning. */
        ppu_note(reader->notes, "took the last line as whole, though it has no line end; if the "
                                "file is truncated, samples are missing");
    }
}

static void note_changes(const struct ppu_reader *reader, const struct ppu_choice *choice)
{
    warn_of_cut(reader, choice);
    if (choice->log_lines) {
        ppu_note(reader->notes, "skipped %zu line%s above the profile's header",
                 choice->lines_above, choice->lines_above == 1 ? "" : "s");
    }
    if (reader->rounded) {
        ppu_note(reader->notes, "rounded fractional weights to whole numbers, keeping their total "
                                "(-unit keeps fractions of a time or size)");
    }
    if (reader->hid_runtime_frames) {
        ppu_detail(reader->notes,
                   "left out the frames of Go's runtime that the text form does not name");
    }
}

static ppu_status hand_over(struct ppu_reader *reader)
{
    struct ppu_loaded *loaded = reader->loaded;
    if (!PPU_RESERVE(loaded->profiles, reader->emitted.count)) {
        return ppu_out_of_memory(reader->err);
    }
    for (size_t i = 0; i < reader->emitted.count; i++) {
        loaded->profiles.items[loaded->profiles.count++] = PPU_TAKE(reader->emitted.items[i]);
    }
    loaded->has_plain_weights = reader->has_plain_weights;
    return PPU_OK;
}

/* Whether the text shows that it is a profile. Some formats are so loose that logs, lists and
 * source code can pass for them, in whole or up to some line. */
static bool is_convincing(const struct ppu_choice *choice, ppu_status status)
{
    if (choice->format == &ppu_folded_format) {
        return ppu_bytes_contains(choice->input, ";") &&
               (status == PPU_OK || ppu_folded_is_nearly_all_stacks(choice->input));
    }
    if (choice->format == &ppu_perf_script_format &&
        !ppu_perf_script_is_unmistakable(choice->input)) {
        return false;
    }
    /* A log often ends with the stacks of a panic. */
    if (choice->format == &ppu_go_dump_format && choice->log_lines) {
        return ppu_bytes_starts(choice->above, "SIGQUIT");
    }
    return status == PPU_OK || !choice->log_lines;
}

/* `reader` has its input, options, notes and error. */
static ppu_status run_reader(struct ppu_reader *reader, const struct ppu_choice *choice,
                             struct ppu_loaded *loaded)
{
    reader->loaded = loaded;
    reader->format = choice->format;
    reader->above = choice->above;
    reader->rest = choice->input;
    reader->line = PPU_LITERAL("");
    reader->line_number = choice->lines_above;
    reader->profile = ppu_profile_new();
    if (!reader->profile) {
        return ppu_out_of_memory(reader->err);
    }
    ppu_status status = read_all(reader, choice);
    if (status == PPU_BAD_PROFILE && choice->log_lines && choice->format == &ppu_go_dump_format) {
        status =
            ppu_fail(reader->err, PPU_NOT_PROFILE, "cut the dump out into a file of its own",
                     "is a log with goroutine stacks among other lines (%s)", reader->err->message);
    }
    loaded->content = PPU_CONTENT_PROFILE;
    if (status == PPU_NOT_PROFILE) {
        loaded->content = reader->is_unread_kind ? PPU_CONTENT_UNREAD_PROFILE : PPU_CONTENT_OTHER;
    } else if ((status == PPU_OK || status == PPU_BAD_PROFILE) && reader->options->needs_evidence &&
               !is_convincing(choice, status)) {
        loaded->content = PPU_CONTENT_TEXT;
        return ppu_fail(reader->err, PPU_NOT_PROFILE, NULL,
                        "only resembles %s; name it as a source to read it so",
                        choice->format->name);
    }
    PPU_TRY(status);
    note_changes(reader, choice);
    loaded->format = choice->format->name;
    return hand_over(reader);
}

ppu_status ppu_format_read(struct ppu_bytes input, const struct ppu_read_options *options,
                           struct ppu_loaded *loaded, const struct ppu_notes *notes,
                           struct ppu_error *err)
{
    return ppu_format_consume(input, NULL, options, loaded, notes, err);
}

ppu_status ppu_format_consume(struct ppu_bytes input, struct ppu_buffer *holder,
                              const struct ppu_read_options *options, struct ppu_loaded *loaded,
                              const struct ppu_notes *notes, struct ppu_error *err)
{
    PPU_AUTO_BUFFER storage = {0};
    struct ppu_choice choice = {.input = input.size ? input : PPU_LITERAL("")};
    ppu_status status = ppu_format_choose(&choice, &storage, err);
    loaded->content = choice.content;
    PPU_TRY(status);
    PPU_AUTO(ppu_reader_free)
    struct ppu_reader reader = {.input = input,
                                .holder = holder,
                                .options = options ? options : &default_options,
                                .notes = notes,
                                .err = err};
    return run_reader(&reader, &choice, loaded);
}

ppu_status ppu_format_is_streamed(struct ppu_bytes start, int fd, bool *is_streamed,
                                  struct ppu_error *err)
{
    *is_streamed = ppu_perf_data_is_read_in_place(start, fd);
    if (*is_streamed) {
        return PPU_OK;
    }
    PPU_AUTO(ppu_feed_free) struct ppu_feed feed = ppu_feed_of(start, fd, &default_options);
    PPU_AUTO_BUFFER magic = {0};
    ppu_status status = ppu_feed_read(&feed, MAGIC_SIZE, &magic, err);
    PPU_TRY(ppu_feed_rewind(&feed, err));
    *is_streamed = status == PPU_OK && ppu_jfr_format.starts(ppu_buffer_bytes(&magic));
    /* Damage is for the full read to tell of. */
    return status == PPU_BAD_PROFILE ? PPU_OK : status;
}

ppu_status ppu_format_stream(struct ppu_bytes start, int fd, const struct ppu_read_options *options,
                             struct ppu_loaded *loaded, const struct ppu_notes *notes,
                             struct ppu_error *err)
{
    PPU_AUTO(ppu_feed_free) struct ppu_feed feed = ppu_feed_of(start, fd, options);
    bool is_perf_data = ppu_perf_data_format.starts(start);
    struct ppu_choice choice = {.format = is_perf_data ? &ppu_perf_data_format : &ppu_jfr_format,
                                .input = PPU_LITERAL("")};
    PPU_AUTO(ppu_reader_free)
    struct ppu_reader reader = {.feed = &feed, .options = options, .notes = notes, .err = err};
    ppu_status status = run_reader(&reader, &choice, loaded);
    PPU_TRY(ppu_feed_rewind(&feed, err));
    return status;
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
