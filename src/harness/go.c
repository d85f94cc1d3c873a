/* The results that `go test -bench` prints, with or without -json. */
#include "base/json.h"
#include "format/scan.h"
#include "harness/results.h"

#include <math.h>
#include <stdio.h>

#define PREFIX "Benchmark"

struct reading {
    struct ppu_results *results;
    struct ppu_bytes package;
    struct ppu_bytes name; /* Output of the benchmark may part it from its figures. */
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
    return end != text && !*end && isfinite(*number) && fabs(*number) < 0x1p63;
}

static struct ppu_result *add_result(const struct reading *reading)
{
    struct ppu_bytes function = reading->name;
    function = ppu_bytes_cut(&function, '/');
    return ppu_results_add(reading->results, reading->package, reading->name,
                           ppu_bytes_cut(&function, '-'));
}

/* "ITERATIONS VALUE UNIT VALUE UNIT..." */
static ppu_status take_figures(const struct reading *reading, struct ppu_bytes rest,
                               struct ppu_error *err)
{
    static const char *const units[] = {"ns/op", "B/op", "allocs/op"};
    struct ppu_result *result = NULL;
    double value = 0;
    if (!reading->name.size || !cut_number(&rest, &value)) {
        return PPU_OK;
    }
    while (cut_number(&rest, &value)) {
        struct ppu_bytes unit = cut_word(&rest);
        for (size_t i = 0; i < PPU_COUNT(units); i++) {
            if (ppu_bytes_is(unit, units[i]) && value >= 0) {
                if (!result && !(result = add_result(reading))) {
                    return ppu_out_of_memory(err);
                }
                result->values[i] = value;
            }
        }
    }
    return PPU_OK;
}

static ppu_status take_line(struct reading *reading, struct ppu_bytes line, struct ppu_error *err)
{
    struct ppu_bytes rest = line;
    struct ppu_bytes first = cut_word(&rest);
    if (ppu_bytes_is(first, "pkg:")) {
        reading->package = ppu_bytes_trim(rest);
        return PPU_OK;
    }
    bool is_name = ppu_bytes_starts(first, PREFIX);
    reading->name = is_name ? first : reading->name;
    return take_figures(reading, is_name ? rest : line, err);
}

static void join_json_output(struct ppu_bytes events, struct ppu_buffer *text)
{
    while (events.size) {
        struct ppu_bytes line = ppu_bytes_cut(&events, '\n');
        PPU_AUTO_JSON *event = json_loadb(line.data, line.size, 0, NULL);
        ppu_buffer_add(text, ppu_bytes_of(json_string_value(json_object_get(event, "Output"))));
    }
}

ppu_status ppu_results_read_go(struct ppu_results *results, struct ppu_bytes text,
                               struct ppu_error *err)
{
    PPU_AUTO_BUFFER joined = {0};
    if (ppu_bytes_starts(ppu_bytes_trim(text), "{\"")) {
        join_json_output(text, &joined);
        PPU_TRY(ppu_buffer_check(&joined, err));
        text = ppu_buffer_bytes(&joined);
    }
    struct reading reading = {.results = results, .package = PPU_LITERAL("")};
    char separator = ppu_bytes_contains(text, "\n") ? '\n' : '\r';
    while (text.size) {
        PPU_TRY(take_line(&reading, ppu_bytes_cut(&text, separator), err));
    }
    return PPU_OK;
}
