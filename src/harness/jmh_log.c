/* What JMH prints. Unlike its JSON, that needs no flag, and tells of benchmarks that failed. */
#include "format/scan.h"
#include "harness/reader.h"

#include <stdio.h>

/* A score has three decimals, so a smaller one may be off by more than half a percent. */
#define LEAST_SCORE 0.1

struct reading {
    struct ppu_results *results;
    struct ppu_bytes benchmark, parameters, mode;
    bool awaits_score; /* Output of the benchmark may part a score from its label. */
    double sum, count; /* Of the scores of this fork. */
    struct ppu_bytes unit;
};

/* Drops all up to the end of `label`, if the line has it. A build tool or CI may add a prefix. */
static bool skip_past(struct ppu_bytes *line, const char *label)
{
    if (!ppu_bytes_skip_past(line, label)) {
        return false;
    }
    *line = ppu_bytes_trim(*line);
    return true;
}

static struct ppu_bytes short_mode(struct ppu_bytes mode)
{
    return ppu_bytes_of(ppu_bytes_starts(mode, "Throughput") ? "thrpt"
                        : ppu_bytes_starts(mode, "Average")  ? "avgt"
                        : ppu_bytes_starts(mode, "Sampling") ? "sample"
                                                             : "ss");
}

static bool end_fork(struct reading *reading, bool has_failed)
{
    double sum = reading->sum, count = reading->count;
    reading->sum = reading->count = 0;
    reading->awaits_score = false;
    if (!reading->benchmark.size || (count <= 0 && !has_failed)) {
        return true;
    }
    if (!has_failed && sum / count < LEAST_SCORE) {
        reading->results->is_incomplete = true;
        return true;
    }
    struct ppu_result *result =
        ppu_jmh_add(reading->results, reading->benchmark, reading->parameters, reading->mode);
    if (result) {
        result->has_failed = has_failed;
        result->values[PPU_NS_PER_OP] =
            has_failed ? NAN : ppu_jmh_nanos(sum / count, reading->unit);
    }
    return result != NULL;
}

/* The decimal mark is that of the JVM's locale. A score such as "≈ 10⁻⁴" gives 0. */
static double score_of(struct ppu_bytes word)
{
    char text[64];
    char *end = NULL;
    snprintf(text, sizeof text, "%.*s", PPU_BYTES_ARG(word));
    char *comma = strchr(text, ',');
    if (comma) {
        *comma = '.';
    }
    double score = strtod(text, &end);
    return *end || !isfinite(score) || !strchr(text, '.') ? 0 : score;
}

/* The line ends in "SCORE UNIT" or "SCORE ±(99.9%) ERROR UNIT". */
static void take_score(struct reading *reading, struct ppu_bytes line)
{
    struct ppu_bytes score = PPU_LITERAL("");
    for (bool has_error = false; (line = ppu_bytes_trim(line)).size;) {
        struct ppu_bytes word = ppu_scan_word(&line);
        if (score.size && !ppu_bytes_trim(line).size && isfinite(ppu_jmh_nanos(1, word))) {
            reading->sum += score_of(score);
            reading->count++;
            reading->unit = word;
            reading->awaits_score = false;
        }
        has_error |= ppu_bytes_ends(word, "%)");
        score = has_error ? score : word;
    }
}

static bool take_line(struct reading *reading, struct ppu_bytes line)
{
    bool fits = true;
    if (skip_past(&line, "# Benchmark mode: ")) {
        fits = end_fork(reading, false);
        reading->mode = short_mode(line);
    } else if (skip_past(&line, "# Benchmark: ")) {
        reading->benchmark = line;
        reading->parameters = PPU_LITERAL("");
    } else if (skip_past(&line, "# Parameters: ")) {
        reading->parameters = line;
    } else if (skip_past(&line, "# Fork: ") || skip_past(&line, "# Warmup Fork: ")) {
        fits = end_fork(reading, false);
    } else if (skip_past(&line, "<failure") || skip_past(&line, "<forked VM failed")) {
        fits = end_fork(reading, true);
    } else if (!skip_past(&line, "# Warmup Iteration")) {
        reading->awaits_score |= skip_past(&line, "Iteration ");
        if (reading->awaits_score) {
            take_score(reading, line);
        }
    }
    return fits;
}

bool ppu_results_read_jmh_log(struct ppu_results *results, struct ppu_bytes text)
{
    if (!ppu_bytes_contains(text, "# Benchmark mode: ")) {
        return true;
    }
    struct reading reading = {.results = results, .mode = PPU_LITERAL("")};
    for (bool is_warm_up = false; text.size;) {
        struct ppu_bytes line = ppu_bytes_cut(&text, '\n');
        if (ppu_bytes_contains(line, " Fork: ")) {
            is_warm_up = ppu_bytes_contains(line, "# Warmup Fork: ");
        }
        if (!take_line(&reading, line)) {
            return false;
        }
        if (is_warm_up) {
            reading.sum = reading.count = 0;
        }
    }
    return end_fork(&reading, false);
}
