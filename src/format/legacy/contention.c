/* The contention text of gperftools, and Go's block and mutex profiles with debug=1. */
#include "base/clock.h"
#include "format/legacy/legacy.h"

#include <inttypes.h>

struct header {
    int64_t cycles_per_second;
    int64_t period;
    enum ppu_variant variant;
    int64_t go_period;
    bool looks_unscaled;
};

static bool starts(struct ppu_bytes input)
{
    struct ppu_bytes line = ppu_scan_line(&input);
    return ppu_bytes_starts(line, "--- contentionz ") || ppu_bytes_is(line, "--- mutex:") ||
           ppu_bytes_is(line, "--- contention:");
}

static ppu_status read_attribute(struct ppu_reader *reader, struct header *header)
{
    struct ppu_bytes value = reader->line;
    struct ppu_bytes key = ppu_bytes_trim(ppu_bytes_cut(&value, '='));
    int64_t number;
    if (!ppu_scan_count(&value, &number) || value.size) {
        return ppu_reader_expected(reader, "\"NAME = NUMBER\"");
    }
    if (ppu_bytes_is(key, "cycles/second")) {
        header->cycles_per_second = number;
    } else if (ppu_bytes_is(key, "sampling period")) {
        /* Go scales each event as it records it, so its period must not be applied again. */
        *(header->variant ? &header->go_period : &header->period) = PPU_MAX(number, 1);
    } else if (ppu_bytes_is(key, "ms since reset")) {
        reader->profile->duration_nanos =
            ppu_reader_sum(reader, reader->profile->duration_nanos,
                           ppu_reader_multiply(reader, number, PPU_MILLISECOND));
    } else if (!ppu_bytes_is(key, "discarded samples")) {
        return ppu_reader_expected(reader, "an attribute such as cycles/second");
    }
    return PPU_OK;
}

static ppu_status read_sample(struct ppu_reader *reader, void *context)
{
    struct header *header = context;
    struct ppu_bytes line = reader->line;
    int64_t cycles = 0, count = 0;
    if (!ppu_scan_count(&line, &cycles) && ppu_bytes_contains(line, "=")) {
        return read_attribute(reader, header);
    }
    if (line.size == reader->line.size || !ppu_scan_count(&line, &count)) {
        return ppu_reader_expected(reader, "\"CYCLES COUNT @ STACK\"");
    }
    header->looks_unscaled |= count % header->go_period != 0;
    int64_t values[] = {ppu_reader_multiply(reader, count, header->period), cycles};
    if (header->cycles_per_second) {
        double gigahertz = (double)header->cycles_per_second / 1e9;
        values[1] =
            ppu_reader_truncate(reader, (double)cycles * (double)header->period / gigahertz);
    }
    PPU_TRY(ppu_legacy_read_stack(reader, line));
    ppu_reader_add_sample(reader, values);
    return PPU_OK;
}

static ppu_status read_contention(struct ppu_reader *reader)
{
    static const char *const columns[] = {"contentions", "count", "delay", "nanoseconds", NULL};
    struct ppu_profile *profile = reader->profile;
    struct header header = {.period = 1, .go_period = 1};
    ppu_reader_next(reader);
    if (ppu_bytes_ends(reader->line, ":")) {
        header.variant =
            ppu_bytes_is(reader->line, "--- mutex:") ? PPU_VARIANT_MUTEX : PPU_VARIANT_BLOCK;
    }
    if (profile->column_count && profile->variant != header.variant) {
        return ppu_fail(reader->err, PPU_BAD_PROFILE, "put each profile in a file of its own",
                        "line %zu: mutex and block profiles must not be added up",
                        reader->line_number);
    }
    profile->variant = header.variant;
    PPU_TRY(ppu_reader_columns(reader, columns));
    ppu_legacy_declare(profile, PPU_TYPE_CONTENTION);
    PPU_TRY(ppu_legacy_read_body(reader, &ppu_contention_format, read_sample, &header));
    ppu_legacy_set_period(profile, "contentions", "count", header.period);
    if (header.looks_unscaled) {
        ppu_warn_of(
            reader->notes, PPU_FLAW_UNSCALED,
            "the counts are no multiples of the sampling period, so an older Go may have left "
            "them %" PRId64 " times too low; the protobuf form (debug=0) is always scaled",
            header.go_period);
    }
    if (!header.cycles_per_second && profile->samples.count) {
        ppu_note(reader->notes, "no cycles/second is stated, so cycles are taken as nanoseconds");
    }
    return PPU_OK;
}

const struct ppu_input_format ppu_contention_format = {"contention text", starts, read_contention};
