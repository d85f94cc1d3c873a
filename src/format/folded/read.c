/* Folded stacks: "root;caller;leaf WEIGHT", one a line. */
#include "base/clock.h"
#include "format/folded/frame.h"
#include "format/reader.h"
#include "profile/units.h"

#include <math.h>

enum { LINES_TO_JUDGE = 64 };

struct weight {
    int64_t whole;
    double value;
    bool is_whole;
};

struct scale {
    int64_t factor;
    double nanos_per_count; /* 0 without -hz. */
};

/* This does not use strtod, which follows the locale of a program that embeds us. */
static bool parse_weight(struct ppu_bytes word, struct weight *weight)
{
    bool negative = ppu_scan_literal(&word, "-");
    size_t size = word.size;
    *weight = (struct weight){0};
    weight->is_whole = ppu_scan_count(&word, &weight->whole) && !word.size;
    double digits = (double)weight->whole;
    int64_t exponent = 0, stated = 0;
    if (ppu_scan_literal(&word, ".")) {
        size--;
        for (; word.size && ppu_is_digit(word.data[0]); ppu_scan_advance(&word, 1)) {
            if (digits < 1e30) {
                digits = digits * 10 + (word.data[0] - '0');
                exponent--;
            }
        }
    }
    if (word.size == size) {
        return false;
    }
    if (ppu_scan_literal(&word, "e") || ppu_scan_literal(&word, "E")) {
        ppu_scan_literal(&word, "+");
        if (!ppu_scan_integer(&word, &stated)) {
            return false;
        }
    }
    weight->value = weight->is_whole ? digits : digits * pow(10, (double)exponent + (double)stated);
    weight->value = negative ? -weight->value : weight->value;
    weight->whole = negative ? -weight->whole : weight->whole;
    return word.size == 0;
}

/* Takes the weight off the end of a line. */
static bool split_weight(struct ppu_bytes *line, struct weight *weight)
{
    size_t start = line->size;
    while (start && !ppu_is_space(line->data[start - 1])) {
        start--;
    }
    if (!parse_weight(ppu_bytes_skip(*line, start), weight)) {
        return false;
    }
    *line = ppu_bytes_trim(ppu_bytes_head(*line, start));
    return true;
}

/* Frames may start with "#" too, as Ruby's #<Class:Foo> does. */
static bool is_comment(struct ppu_bytes line)
{
    struct weight weight;
    return line.data[0] == '#' &&
           (line.size < 2 || ppu_is_space(line.data[1]) || !split_weight(&line, &weight) ||
            !(ppu_bytes_contains(line, ";") || ppu_bytes_starts(line, "#<")));
}

/* A date or a time of day near the start, as in a log. */
static bool has_timestamp(struct ppu_bytes line)
{
    static const char *const shapes[] = {"00:00:00", "0000-00-00", "0000/00/00"};
    char shape[32];
    line = ppu_bytes_head(ppu_bytes_cut(&line, ';'), sizeof shape);
    for (size_t i = 0; i < line.size; i++) {
        shape[i] = (char)(ppu_is_digit(line.data[i]) ? '0' : line.data[i]);
    }
    for (size_t i = 0; i < PPU_COUNT(shapes); i++) {
        if (ppu_bytes_contains((struct ppu_bytes){shape, line.size}, shapes[i])) {
            return true;
        }
    }
    return false;
}

/* Prose and code put a space after a semicolon. */
static bool has_frames(struct ppu_bytes stack)
{
    ppu_bytes_cut(&stack, ';');
    return stack.size && stack.data[0] != ' ';
}

/* A name without spaces, or with them only in a signature or before "(file.py:12)". */
static bool is_lone_frame(struct ppu_bytes stack)
{
    struct ppu_bytes inside;
    if (ppu_split_parentheses(&stack, &inside)) {
        stack = ppu_bytes_trim(stack);
    }
    return stack.size && !ppu_bytes_contains(stack, " ") && !ppu_bytes_contains(stack, "\t") &&
           !ppu_bytes_ends(stack, ":") && !ppu_is_count(stack);
}

static bool starts(struct ppu_bytes input)
{
    size_t lines = 0, stacks = 0, lone_frames = 0, weighted = 0;
    if (ppu_bytes_starts(input, "# austin:")) {
        return true;
    }
    for (struct ppu_bytes line; lines < LINES_TO_JUDGE && (line = ppu_scan_line(&input)).size;) {
        struct weight weight;
        if (is_comment(line)) {
            continue;
        }
        lines++;
        if (split_weight(&line, &weight) && !has_timestamp(line)) {
            weighted++;
            stacks += has_frames(line);
            lone_frames += !has_frames(line) && is_lone_frame(line);
        }
    }
    if (stacks) {
        return (stacks + lone_frames) * 2 >= lines || (weighted == lines && stacks * 4 >= lines);
    }
    return lines && lone_frames == lines;
}

bool ppu_folded_is_nearly_all_stacks(struct ppu_bytes text)
{
    enum { LINES_FOR_EACH_DAMAGED = 20 };
    size_t lines = 0, damaged = 0;
    for (struct ppu_bytes line; (line = ppu_scan_line(&text)).size; lines++) {
        damaged += !is_comment(line) && !split_weight(&line, &(struct weight){0});
    }
    return damaged <= 1 + lines / LINES_FOR_EACH_DAMAGED;
}

static bool is_differential(struct ppu_bytes input)
{
    size_t lines = 0;
    for (struct ppu_bytes line; (line = ppu_scan_line(&input)).size;) {
        struct weight weight;
        if (is_comment(line)) {
            continue;
        }
        for (size_t column = 0; column < 2; column++) {
            if (!split_weight(&line, &weight) || !line.size) {
                return false;
            }
        }
        lines++;
    }
    return lines > 0;
}

/* The value of a comment such as "# mode: wall" at the top of Austin's output. */
static struct ppu_bytes austin_mode(struct ppu_bytes input)
{
    bool is_austin = false;
    for (struct ppu_bytes line; ppu_bytes_starts(line = ppu_scan_line(&input), "#");) {
        is_austin |= ppu_bytes_starts(line, "# austin:");
        if (is_austin && ppu_scan_literal(&line, "# mode:")) {
            return ppu_bytes_trim(line);
        }
    }
    return PPU_LITERAL("");
}

static struct scale add_columns(struct ppu_reader *reader)
{
    struct ppu_profile *profile = reader->profile;
    struct ppu_bytes mode = austin_mode(reader->rest);
    const char *unit_name = reader->options->unit ? reader->options->unit : "";
    if (mode.size) {
        unit_name = ppu_bytes_is(mode, "memory") ? "bytes" : "microseconds";
    }
    struct ppu_unit unit = ppu_unit_parse(unit_name);
    struct scale scale = {.factor = unit.scale};
    if (unit.dimension == PPU_UNIT_SIZE) {
        ppu_profile_add_column(profile, "space", "bytes");
    } else if (unit.dimension == PPU_UNIT_TIME) {
        ppu_profile_add_column(profile, ppu_bytes_is(mode, "wall") ? "wall" : "cpu", "nanoseconds");
    } else {
        ppu_profile_add_column(profile, "samples", "count");
        if (reader->options->hz > 0) {
            scale.nanos_per_count = 1e9 / reader->options->hz;
            ppu_profile_add_column(profile, "cpu", "nanoseconds");
            ppu_profile_set_period(profile, "cpu", "nanoseconds",
                                   ppu_reader_round(reader, scale.nanos_per_count));
        }
    }
    return scale;
}

static void push_stack(struct ppu_reader *reader, struct ppu_bytes stack)
{
    while (stack.size) {
        struct ppu_bytes text = ppu_bytes_cut(&stack, ';');
        uint64_t key;
        if (text.size && !ppu_reader_push_known(reader, text, &key)) {
            ppu_reader_push_new(reader, key, ppu_folded_frame_add(reader->profile, text));
        }
    }
    ppu_reader_reverse_stack(reader);
}

/* With --full, Austin's weight is "MICROSECONDS,IS_IDLE,BYTES". */
static ppu_status read_austin_full(struct ppu_reader *reader)
{
    static const char *const columns[] = {"cpu", "nanoseconds", "wall", "nanoseconds", NULL};
    PPU_TRY(ppu_reader_columns(reader, columns));
    reader->profile->declared_type = PPU_TYPE_WALL;
    reader->profile->default_column_name = reader->profile->columns[1].name;
    while (ppu_reader_next(reader)) {
        struct ppu_bytes line = reader->line;
        if (line.data[0] == '#') {
            continue;
        }
        struct ppu_bytes stack = line, numbers = ppu_bytes_cut_last(&stack, ' ');
        int64_t time, is_idle, bytes;
        if (!ppu_scan_count(&numbers, &time) || !ppu_scan_literal(&numbers, ",") ||
            !ppu_scan_count(&numbers, &is_idle) || !ppu_scan_literal(&numbers, ",") ||
            !ppu_scan_integer(&numbers, &bytes) || numbers.size) {
            return ppu_reader_expected(reader, "frames, a space and \"TIME,IDLE,MEMORY\"");
        }
        push_stack(reader, stack);
        time = ppu_reader_multiply(reader, time, PPU_MICROSECOND);
        ppu_reader_add_sample(reader, (int64_t[]){is_idle ? 0 : time, time});
    }
    ppu_note(reader->notes, "left out Austin's memory changes; record with -m for those");
    return PPU_OK;
}

static ppu_status read_line(struct ppu_reader *reader, const struct scale *scale)
{
    struct ppu_bytes stack = reader->line;
    struct weight weight;
    /* py-spy writes a sample without frames as a space and a weight. */
    if (!split_weight(&stack, &weight) ||
        (!stack.size && reader->line_start == reader->line.data)) {
        return ppu_reader_expected(reader, "frames joined by \";\", a space and a weight");
    }
    push_stack(reader, stack);
    int64_t values[] = {
        weight.is_whole ? ppu_reader_multiply(reader, weight.whole, scale->factor)
                        : ppu_reader_round_weight(reader, weight.value * (double)scale->factor),
        ppu_reader_round(reader, weight.value * scale->nanos_per_count),
    };
    ppu_reader_add_sample(reader, values);
    return PPU_OK;
}

static ppu_status read_folded(struct ppu_reader *reader)
{
    if (ppu_bytes_is(austin_mode(reader->rest), "full")) {
        return read_austin_full(reader);
    }
    if (!reader->options->unit && is_differential(reader->rest)) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE,
                        "give the two original files instead: -diff_base BEFORE AFTER; or, if the "
                        "names end in numbers, add -unit samples",
                        "is a differential folded file, with two weights on each line");
    }
    reader->has_plain_weights = true;
    struct scale scale = add_columns(reader);
    while (ppu_reader_next(reader)) {
        if (!is_comment(reader->line)) {
            PPU_TRY(read_line(reader, &scale));
        }
    }
    return PPU_OK;
}

const struct ppu_input_format ppu_folded_format = {"folded", starts, read_folded};
