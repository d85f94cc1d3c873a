/* The heap and growth text of gperftools, and Go's heap profile with debug=1. */
#include "format/legacy/legacy.h"

#include <inttypes.h>

struct header {
    int64_t totals[PPU_HEAP_VALUES];
    int64_t period;
    bool is_sampled;
    bool has_allocated;
    int64_t allocations_unseen; /* Go's totals are the sum of its lines, so they show a cut. */
};

static bool starts(struct ppu_bytes input)
{
    struct ppu_bytes line = ppu_scan_line(&input);
    int64_t totals[PPU_HEAP_VALUES];
    return ppu_scan_literal(&line, "heap profile:") && ppu_legacy_scan_heap_counts(&line, totals);
}

static bool parse_header(struct ppu_bytes line, struct header *header)
{
    if (!ppu_scan_literal(&line, "heap profile:") ||
        !ppu_legacy_scan_heap_counts(&line, header->totals) || !ppu_scan_literal(&line, "@")) {
        return false;
    }
    struct ppu_bytes kind = ppu_bytes_trim(ppu_bytes_cut(&line, '/'));
    if (line.size && !ppu_scan_count(&line, &header->period)) {
        return false;
    }
    if (ppu_bytes_starts(kind, "growth") || ppu_bytes_starts(kind, "fragmentation")) {
        header->period = 1;
        return true;
    }
    for (size_t i = 0; i < 2; i++) {
        int64_t allocated = header->totals[PPU_HEAP_ALLOCATED + i];
        header->has_allocated |= allocated && allocated != header->totals[PPU_HEAP_IN_USE + i];
    }
    if (ppu_bytes_is(kind, "heapprofile")) {
        header->period = 1;
        return true;
    }
    header->is_sampled = true;
    if (ppu_bytes_is(kind, "heap")) {
        header->period /= 2; /* This version states twice the mean distance between samples. */
        header->allocations_unseen = header->totals[PPU_HEAP_ALLOCATED];
        return true;
    }
    return ppu_bytes_is(kind, "heap_v2") || ppu_bytes_is(kind, "heapz_v2");
}

static ppu_status read_sample(struct ppu_reader *reader, void *context)
{
    struct header *header = context;
    struct ppu_bytes line = reader->line;
    int64_t values[PPU_HEAP_VALUES];
    if (!ppu_legacy_scan_heap_counts(&line, values)) {
        return ppu_reader_expected(reader, "\"COUNT: BYTES [COUNT: BYTES] @ STACK\"");
    }
    header->allocations_unseen -=
        PPU_MIN(PPU_MAX(values[PPU_HEAP_ALLOCATED], 0), header->allocations_unseen);
    size_t first = header->has_allocated ? PPU_HEAP_ALLOCATED : PPU_HEAP_IN_USE;
    ppu_legacy_label_size(reader, values + (values[PPU_HEAP_IN_USE] ? PPU_HEAP_IN_USE : first));
    for (size_t i = first; i < PPU_HEAP_VALUES; i += 2) {
        if (!values[i] && values[i + 1]) {
            return ppu_reader_expected(reader, "a count of objects to go with the bytes");
        }
        if (header->is_sampled) {
            ppu_legacy_unsample(reader, values + i, header->period);
        }
    }
    PPU_TRY(ppu_legacy_read_stack(reader, line));
    ppu_reader_add_sample(reader, values + first);
    return PPU_OK;
}

static ppu_status read_heap(struct ppu_reader *reader)
{
    static const char *const plain[] = {"objects", "count", "space", "bytes", NULL};
    struct header header = {0};
    if (!ppu_reader_next(reader) || !parse_header(reader->line, &header)) {
        return ppu_reader_expected(reader,
                                   "a header that ends in heap, heap_v2, heapprofile or growth");
    }
    PPU_TRY(ppu_reader_columns(reader, header.has_allocated ? ppu_legacy_heap_columns : plain));
    ppu_legacy_declare(reader->profile, PPU_TYPE_HEAP);
    ppu_profile_set_period(reader->profile, "space", "bytes", header.period);
    PPU_TRY(ppu_legacy_read_body(reader, read_sample, &header));
    if (header.allocations_unseen > 0) {
        ppu_warn_of(reader->notes, PPU_FLAW_TRUNCATED,
                    "the stacks lack %" PRId64 " of the %" PRId64 " allocations that the header "
                    "counts, so the profile is probably truncated; fetch it again",
                    header.allocations_unseen, header.totals[PPU_HEAP_ALLOCATED]);
    }
    return PPU_OK;
}

const struct ppu_input_format ppu_heap_format = {"heap text", starts, read_heap};
