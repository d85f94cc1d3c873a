#include "compare/benchmarks.h"

#include "base/json.h"
#include "base/text.h"
#include "format/scan.h"

#include <math.h>
#include <stdio.h>

#define PREFIX "Benchmark"

struct reading {
    struct ppu_benchmarks *benchmarks;
    const char *package;
    struct ppu_bytes name; /* Output of the benchmark may part it from its figures. */
};

void ppu_benchmarks_free(struct ppu_benchmarks *benchmarks)
{
    free(benchmarks->all.items);
    ppu_map_free(&benchmarks->positions);
    ppu_arena_free(&benchmarks->texts);
}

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

static struct ppu_bytes without_cores(struct ppu_bytes name)
{
    size_t size = name.size;
    while (size && name.data[size - 1] >= '0' && name.data[size - 1] <= '9') {
        size--;
    }
    return size && size < name.size && name.data[size - 1] == '-' ? ppu_bytes_head(name, size - 1)
                                                                  : name;
}

static uint64_t key_of(const char *package, struct ppu_bytes name)
{
    return ppu_hash_bytes(name.data, name.size, ppu_hash_bytes(package, strlen(package), 0));
}

/* NULL when out of memory. */
static struct ppu_benchmark *current(const struct reading *reading)
{
    struct ppu_benchmarks *benchmarks = reading->benchmarks;
    uint64_t key = key_of(reading->package, reading->name);
    uint32_t position = (uint32_t)benchmarks->all.count;
    if (!ppu_map_get(&benchmarks->positions, key, &position)) {
        const char *name = ppu_arena_copy(&benchmarks->texts, reading->name);
        if (!name ||
            !PPU_PUSH(benchmarks->all,
                      (struct ppu_benchmark){.package = reading->package,
                                             .name = name,
                                             .function = {name, strcspn(name, "/-")}}) ||
            !ppu_map_put(&benchmarks->positions, key, position)) {
            return NULL;
        }
    }
    return &benchmarks->all.items[position];
}

/* "ITERATIONS VALUE UNIT VALUE UNIT..." */
static ppu_status take_figures(struct reading *reading, struct ppu_bytes rest,
                               struct ppu_error *err)
{
    static const char *const units[] = {"ns/op", "B/op", "allocs/op"};
    double value = 0;
    if (!reading->name.size || !cut_number(&rest, &value)) {
        return PPU_OK;
    }
    while (cut_number(&rest, &value)) {
        struct ppu_bytes unit = cut_word(&rest);
        for (size_t i = 0; i < PPU_COUNT(units); i++) {
            if (ppu_bytes_is(unit, units[i]) && value >= 0) {
                struct ppu_benchmark *benchmark = current(reading);
                PPU_TRY(benchmark ? PPU_OK : ppu_out_of_memory(err));
                ppu_moments_add(&benchmark->metrics[i], value, 0);
                benchmark->counts[i]++;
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
        reading->package = ppu_arena_copy(&reading->benchmarks->texts, ppu_bytes_trim(rest));
        return reading->package ? PPU_OK : ppu_out_of_memory(err);
    }
    bool is_name =
        ppu_bytes_starts(first, PREFIX) && ppu_bytes_starts(ppu_bytes_trim(line), PREFIX);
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

ppu_status ppu_benchmarks_read(struct ppu_benchmarks *benchmarks, struct ppu_bytes text,
                               struct ppu_error *err)
{
    PPU_AUTO_BUFFER decoded = {0};
    PPU_AUTO_BUFFER joined = {0};
    bool is_whole = ppu_text_decode(&text, &decoded);
    PPU_TRY(ppu_buffer_check(&decoded, err));
    PPU_TRY(is_whole ? PPU_OK : ppu_fail(err, PPU_FAILED, NULL, "its UTF-16 is damaged"));
    if (ppu_bytes_starts(ppu_bytes_trim(text), "{\"")) {
        join_json_output(text, &joined);
        PPU_TRY(ppu_buffer_check(&joined, err));
        text = ppu_buffer_bytes(&joined);
    }
    struct reading reading = {.benchmarks = benchmarks, .package = ""};
    char separator = ppu_bytes_contains(text, "\n") ? '\n' : '\r';
    while (text.size) {
        PPU_TRY(take_line(&reading, ppu_bytes_cut(&text, separator), err));
    }
    return PPU_OK;
}

/* The only one that has this name but for its cores. */
static const struct ppu_benchmark *find_loosely(const struct ppu_benchmarks *benchmarks,
                                                const struct ppu_benchmark *like)
{
    const struct ppu_benchmark *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < benchmarks->all.count; i++) {
        const struct ppu_benchmark *other = &benchmarks->all.items[i];
        if (ppu_bytes_equal(without_cores(ppu_bytes_of(other->name)),
                            without_cores(ppu_bytes_of(like->name)))) {
            found = other;
            count++;
        }
    }
    return count == 1 ? found : NULL;
}

const struct ppu_benchmark *ppu_benchmark_partner(const struct ppu_benchmark *benchmark,
                                                  const struct ppu_benchmarks *own,
                                                  const struct ppu_benchmarks *others)
{
    uint32_t position;
    if (ppu_map_get(&others->positions, key_of(benchmark->package, ppu_bytes_of(benchmark->name)),
                    &position)) {
        return &others->all.items[position];
    }
    return find_loosely(own, benchmark) ? find_loosely(others, benchmark) : NULL;
}

struct ppu_bytes ppu_benchmark_in_frame(struct ppu_bytes frame)
{
    const char *dot =
        frame.size ? memmem(frame.data, frame.size, "." PREFIX, strlen("." PREFIX)) : NULL;
    struct ppu_bytes rest =
        ppu_bytes_skip(frame, dot ? (size_t)(dot + 1 - frame.data) : frame.size);
    rest = ppu_bytes_cut(&rest, '.');
    return ppu_bytes_cut(&rest, '-'); /* The body of a range over a function is NAME-range1. */
}
