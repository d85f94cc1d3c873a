/* jemalloc's heap_v2 dumps: each stack is followed by its counts, first for all threads ("t*"). */
#include "format/legacy/legacy.h"

struct dump {
    int64_t period;
    size_t first_column;
};

static bool scan_header(struct ppu_bytes line, int64_t *period)
{
    return ppu_scan_literal(&line, "heap_v2/") && ppu_scan_count(&line, period) && !line.size;
}

static bool starts(struct ppu_bytes input)
{
    int64_t period;
    return scan_header(ppu_scan_line(&input), &period);
}

static ppu_status read_counts(struct ppu_reader *reader, int64_t counts[PPU_HEAP_VALUES])
{
    struct ppu_bytes line = ppu_reader_next(reader) ? reader->line : PPU_LITERAL("");
    if (!ppu_scan_literal(&line, "t*:") || !ppu_legacy_scan_heap_counts(&line, counts)) {
        return ppu_reader_expected(reader, "\"t*: COUNT: BYTES [COUNT: BYTES]\"");
    }
    return PPU_OK;
}

static bool is_thread_line(struct ppu_bytes line)
{
    int64_t thread;
    int64_t counts[PPU_HEAP_VALUES];
    return ppu_scan_literal(&line, "t") && ppu_scan_count(&line, &thread) &&
           ppu_scan_literal(&line, ":") && ppu_legacy_scan_heap_counts(&line, counts);
}

static ppu_status read_sample(struct ppu_reader *reader, void *context)
{
    const struct dump *dump = context;
    if (is_thread_line(reader->line)) {
        return PPU_OK;
    }
    if (reader->line.data[0] != '@') {
        return ppu_reader_expected(reader, "\"@ STACK\" or a thread's counts");
    }
    int64_t values[PPU_HEAP_VALUES] = {0};
    PPU_TRY(ppu_legacy_read_stack(reader, reader->line));
    PPU_TRY(read_counts(reader, values));
    ppu_legacy_unsample(reader, values + PPU_HEAP_ALLOCATED, dump->period);
    ppu_legacy_unsample(reader, values + PPU_HEAP_IN_USE, dump->period);
    ppu_reader_add_sample(reader, values + dump->first_column);
    return PPU_OK;
}

static ppu_status read_jemalloc(struct ppu_reader *reader)
{
    struct dump dump = {0};
    int64_t totals[PPU_HEAP_VALUES] = {0};
    if (!ppu_reader_next(reader) || !scan_header(reader->line, &dump.period)) {
        return ppu_reader_expected(reader, "\"heap_v2/PERIOD\"");
    }
    PPU_TRY(read_counts(reader, totals));
    /* jemalloc counts what was allocated only with prof_accum. */
    dump.first_column = totals[PPU_HEAP_ALLOCATED] ? PPU_HEAP_ALLOCATED : PPU_HEAP_IN_USE;
    PPU_TRY(ppu_reader_columns(reader, ppu_legacy_heap_columns + 2 * dump.first_column));
    ppu_legacy_declare(reader->profile, PPU_TYPE_HEAP);
    ppu_profile_set_period(reader->profile, "space", "bytes", dump.period);
    return ppu_legacy_read_body(reader, read_sample, &dump);
}

const struct ppu_input_format ppu_jemalloc_format = {"jemalloc", starts, read_jemalloc};
