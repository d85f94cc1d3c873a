/* Go's goroutine, threadcreate and custom profiles with debug=1. */
#include "format/legacy/legacy.h"

#include <inttypes.h>

static bool scan_header(struct ppu_bytes line, struct ppu_bytes *name, int64_t *total)
{
    *name = ppu_scan_word(&line);
    return ppu_scan_literal(&line, "profile: total") && ppu_scan_count(&line, total) && !line.size;
}

static bool starts(struct ppu_bytes input)
{
    struct ppu_bytes name;
    int64_t total;
    return scan_header(ppu_scan_line(&input), &name, &total);
}

static ppu_status read_sample(struct ppu_reader *reader, void *context)
{
    int64_t *seen = context;
    struct ppu_bytes line = reader->line;
    int64_t count;
    if (!ppu_scan_count(&line, &count)) {
        return ppu_reader_expected(reader, "\"COUNT @ STACK\"");
    }
    PPU_TRY(ppu_legacy_read_stack(reader, line));
    ppu_reader_add_sample(reader, &count);
    *seen = ppu_reader_sum(reader, *seen, count);
    return PPU_OK;
}

static ppu_status read_counts(struct ppu_reader *reader)
{
    struct ppu_profile *profile = reader->profile;
    struct ppu_bytes name;
    int64_t total = 0, seen = 0;
    if (!ppu_reader_next(reader) || !scan_header(reader->line, &name, &total)) {
        return ppu_reader_expected(reader, "\"NAME profile: total COUNT\"");
    }
    const char *column = ppu_profile_text(profile, ppu_profile_string(profile, name));
    PPU_TRY(ppu_reader_columns(reader, (const char *const[]){column, "count", NULL}));
    ppu_profile_set_period(profile, column, "count", 1);
    if (ppu_bytes_is(name, "goroutine")) {
        profile->variant = PPU_VARIANT_GOROUTINE;
    } else if (ppu_bytes_is(name, "threadcreate")) {
        profile->variant = PPU_VARIANT_THREADCREATE;
    }
    ppu_legacy_declare(profile, profile->variant ? PPU_TYPE_THREADS : PPU_TYPE_UNKNOWN);
    PPU_TRY(ppu_legacy_read_body(reader, read_sample, &seen));
    if (seen != total) {
        ppu_warn_of(reader->notes, PPU_FLAW_TRUNCATED,
                    "the header counts %" PRId64 " but the stacks add up to %" PRId64
                    ", so the profile may be truncated",
                    total, seen);
    }
    return PPU_OK;
}

const struct ppu_input_format ppu_go_count_format = {"Go count text", starts, read_counts};
