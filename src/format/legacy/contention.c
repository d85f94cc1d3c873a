/* The contention text of gperftools, and Go's block and mutex profiles with debug=1. */
#include "base/clock.h"
#include "format/legacy/legacy.h"
#include "profile/columns.h"

#include <inttypes.h>

struct header {
    int64_t cycles_per_second;
    int64_t period;
    enum ppu_variant variant;
    int64_t go_period;
    bool has_unscaled_count; /* One that is no multiple of Go's period. */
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
        *(header->variant ? &header->go_period : &header->period) = PPU_MAX(number, 1);
    } else if (ppu_bytes_is(key, "ms since reset")) {
        reader->profile->duration_nanos = ppu_reader_multiply(reader, number, PPU_MILLISECOND);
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
    header->has_unscaled_count |= count % header->go_period != 0;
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

/* The N of Go 1.N if the path of the sync package tells it, as /usr/lib/go-1.19/src/sync does. */
static int64_t find_go_release(const struct ppu_profile *profile)
{
    for (size_t i = 1; i < profile->functions.count; i++) {
        const char *file = ppu_profile_text(profile, profile->functions.items[i].file);
        const char *end = strstr(file, "/src/sync/");
        for (const char *at = file; end && (at = strstr(at, "go")) && at < end; at++) {
            struct ppu_bytes rest = ppu_bytes_of(at + strlen("go"));
            int64_t release;
            ppu_scan_advance(&rest, ppu_bytes_starts(rest, "-") || ppu_bytes_starts(rest, "/"));
            if (ppu_scan_literal(&rest, "1.") && ppu_scan_count(&rest, &release)) {
                return release;
            }
        }
    }
    return 0;
}

/* Since 1.20 Go scales each event as it records it, so every count is a multiple of the period. */
static bool is_from_older_go(const struct ppu_profile *profile, const struct header *header)
{
    enum { FIRST_RELEASE_THAT_SCALES = 20 };
    int64_t release = find_go_release(profile);
    return release ? release < FIRST_RELEASE_THAT_SCALES : header->has_unscaled_count;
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
    profile->variant = header.variant;
    PPU_TRY(ppu_reader_columns(reader, columns));
    ppu_legacy_declare(profile, PPU_TYPE_CONTENTION);
    PPU_TRY(ppu_legacy_read_body(reader, read_sample, &header));
    ppu_profile_set_period(profile, "contentions", "count", header.period);
    if (header.go_period > 1 && is_from_older_go(profile, &header)) {
        ppu_column_multiply(profile, 0, header.go_period);
        ppu_column_multiply(profile, 1, header.go_period);
        ppu_note(reader->notes,
                 "multiplied it by its sampling period of %" PRId64 ", which Go before 1.20 leaves "
                 "out of the text form",
                 header.go_period);
    }
    if (!header.cycles_per_second && profile->samples.count) {
        ppu_note(reader->notes, "no cycles/second is stated, so cycles are taken as nanoseconds");
    }
    return PPU_OK;
}

const struct ppu_input_format ppu_contention_format = {"contention text", starts, read_contention};
