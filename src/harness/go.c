/* The results that `go test -bench` prints, with or without -json. A line may start with a time
 * stamp, and whatever a benchmark prints lands before its name, or between that and its figures. */
#include "base/hash.h"
#include "format/scan.h"
#include "harness/reader.h"

#include <ctype.h>
#include <stdio.h>

#define PREFIX "Benchmark"

struct reading {
    struct ppu_results *results;
    struct ppu_bytes package;
    struct ppu_bytes name; /* It still lacks its figures. */
    bool is_name_certain;
    bool has_failure; /* In this package. */
};

static struct ppu_bytes cut_word(struct ppu_bytes *rest)
{
    *rest = ppu_bytes_trim(*rest);
    return ppu_scan_word(rest);
}

static bool cut_number(struct ppu_bytes *rest, double *number)
{
    char text[64];
    char *end = NULL;
    struct ppu_bytes word = cut_word(rest);
    snprintf(text, sizeof text, "%.*s", PPU_BYTES_ARG(word));
    *number = strtod(text, &end);
    return end != text && !*end;
}

static struct ppu_result *add_result(const struct reading *reading, struct ppu_bytes name)
{
    struct ppu_bytes function = ppu_bytes_starts(name, PREFIX) ? name : PPU_LITERAL("");
    function = ppu_bytes_cut(&function, '/');
    return ppu_results_add(reading->results, reading->package, name, ppu_bytes_cut(&function, '-'));
}

static bool add_failure(struct reading *reading, struct ppu_bytes name)
{
    struct ppu_result *result = add_result(reading, name);
    if (result) {
        result->has_failed = reading->has_failure = true;
    }
    reading->name.size = 0;
    return result != NULL;
}

/* Reads "VALUE UNIT VALUE UNIT...". False if it has none of our units. */
static bool read_figures(struct ppu_bytes rest, double values[PPU_METRIC_COUNT])
{
    static const char *const units[] = {"ns/op", "B/op", "allocs/op"};
    bool has_any = false;
    for (size_t i = 0; i < PPU_METRIC_COUNT; i++) {
        values[i] = NAN;
    }
    /* The bound keeps a long line of numbers from taking quadratic time. */
    const int most_figures = 64;
    double value = 0;
    for (int count = 0; count < most_figures && cut_number(&rest, &value); count++) {
        struct ppu_bytes unit = cut_word(&rest);
        for (size_t i = 0; i < PPU_COUNT(units); i++) {
            if (ppu_bytes_is(unit, units[i]) && isfinite(ppu_figure(value))) {
                values[i] = value;
                has_any = true;
            }
        }
    }
    return has_any;
}

/* Go takes no function for a benchmark if a small letter follows the prefix. */
static struct ppu_bytes name_in(struct ppu_bytes word)
{
    const char *start = memmem(word.data, word.size, PREFIX, strlen(PREFIX));
    struct ppu_bytes name = ppu_bytes_skip(word, start ? (size_t)(start - word.data) : word.size);
    bool is_prose =
        name.size > strlen(PREFIX) &&
        (islower((unsigned char)name.data[strlen(PREFIX)]) || name.data[strlen(PREFIX)] == ':');
    return is_prose ? PPU_LITERAL("") : name;
}

/* Go pads a name and ends it with a tab, which tells it from a log line that starts alike. */
static bool is_column_end(struct ppu_bytes rest)
{
    return ppu_bytes_starts(rest, "\t") || ppu_bytes_starts(rest, " \t") ||
           ppu_bytes_starts(rest, "  ");
}

static bool take_result(struct reading *reading, struct ppu_bytes rest)
{
    struct ppu_bytes before = PPU_LITERAL(""); /* The last word, if it may be a name. */
    bool has_tab = ppu_bytes_contains(rest, "\t");
    for (bool is_first = true; ppu_bytes_trim(rest).size; is_first = false) {
        const char *end = rest.data + rest.size;
        struct ppu_bytes word = cut_word(&rest);
        struct ppu_bytes gap = {word.data + word.size, (size_t)(end - word.data) - word.size};
        struct ppu_bytes name = name_in(word);
        double values[PPU_METRIC_COUNT];
        bool is_count = !name.size && isdigit((unsigned char)word.data[word.size - 1]) &&
                        (is_first || before.size || (has_tab && is_column_end(gap)));
        if (is_count && (before.size || reading->name.size) && read_figures(rest, values)) {
            bool keeps_name = reading->name.size && reading->is_name_certain;
            struct ppu_result *result =
                add_result(reading, before.size && !keeps_name ? before : reading->name);
            if (result) {
                memcpy(result->values, values, sizeof values);
            }
            reading->name.size = 0;
            return result != NULL;
        }
        bool is_open = !reading->name.size || !reading->is_name_certain;
        if (name.size && (is_column_end(gap) || (is_first && is_open))) {
            reading->name = name;
            reading->is_name_certain = is_column_end(gap);
        }
        before = name;
    }
    return true;
}

/* Gives the word after `label`, if that starts a word of the line. */
static struct ppu_bytes word_after(struct ppu_bytes line, const char *label)
{
    const char *found = memmem(line.data, line.size, label, strlen(label));
    if (!found || (found != line.data && isalnum((unsigned char)found[-1]))) {
        return PPU_LITERAL("");
    }
    line = ppu_bytes_skip(line, (size_t)(found - line.data) + strlen(label));
    return cut_word(&line);
}

static bool take_line(struct reading *reading, struct ppu_bytes line)
{
    struct ppu_bytes failed = word_after(line, "--- FAIL: ");
    if (ppu_bytes_starts(failed, PREFIX)) {
        return add_failure(reading, failed);
    }
    /* After a panic, a failed test or a failed build, only this line tells that some are missing.
     */
    failed = word_after(line, "FAIL\t");
    if (failed.size) {
        bool is_told = reading->has_failure;
        reading->package = failed;
        bool fits = is_told || add_failure(reading, reading->name.size ? reading->name : failed);
        reading->has_failure = false;
        return fits;
    }
    struct ppu_bytes package = word_after(line, "pkg: ");
    struct ppu_bytes trimmed = ppu_bytes_trim(line);
    bool is_last = package.size && package.data + package.size == trimmed.data + trimmed.size;
    if (is_last && !(reading->name.size && reading->is_name_certain)) {
        reading->package = package;
        return true;
    }
    return take_result(reading, line);
}

/* With -json, the events of packages interleave, and one line may take several events. */
struct outputs {
    PPU_KEYED_ARRAY(struct ppu_buffer) texts; /* By the hash of the package. */
};

static void drop_outputs(struct outputs *outputs)
{
    for (size_t i = 0; i < outputs->texts.count; i++) {
        ppu_buffer_free(&outputs->texts.items[i]);
    }
    ppu_keyed_free(&outputs->texts);
}

static bool add_event(struct outputs *outputs, const json_t *event)
{
    struct ppu_bytes package = ppu_text_in(event, "Package");
    struct ppu_buffer *text =
        PPU_FIND_OR_PUSH(outputs->texts, ppu_hash_text(package, 0), (struct ppu_buffer){0});
    if (!text) {
        return false;
    }
    if (!text->size) {
        ppu_buffer_printf(text, "pkg: %s\n", package.data);
    }
    ppu_buffer_add(text, ppu_text_in(event, "Output"));
    return !text->failed;
}

/* NULL unless the line is an event of -json. */
static json_t *event_in(struct ppu_bytes line)
{
    const char *brace =
        ppu_bytes_contains(line, "\"Action\"") ? memchr(line.data, '{', line.size) : NULL;
    return brace ? json_loadb(brace, line.size - (size_t)(brace - line.data), 0, NULL) : NULL;
}

/* `outputs` gets the events of -json. It is NULL for text that came out of those. */
static bool read_lines(struct ppu_results *results, struct ppu_bytes text, struct outputs *outputs)
{
    struct reading reading = {.results = results, .package = PPU_LITERAL("")};
    char separator = ppu_bytes_contains(text, "\n") ? '\n' : '\r';
    bool fits = true;
    while (fits && text.size) {
        struct ppu_bytes line = ppu_bytes_cut(&text, separator);
        PPU_AUTO_JSON *event = outputs ? event_in(line) : NULL;
        fits = event ? add_event(outputs, event) : take_line(&reading, line);
    }
    return fits;
}

bool ppu_results_read_go(struct ppu_results *results, struct ppu_bytes text)
{
    PPU_AUTO(drop_outputs) struct outputs outputs = {0};
    bool fits = read_lines(results, text, &outputs);
    for (size_t i = 0; fits && i < outputs.texts.count; i++) {
        fits = read_lines(results, ppu_buffer_bytes(&outputs.texts.items[i]), NULL);
    }
    return fits;
}
