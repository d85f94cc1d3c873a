#include "format/perf/binaries.h"

/* Ranges of one file seldom overlap, so a search looks back over only this many. */
enum { MOST_OVERLAPS = 32, SHORTEST_BUILD_ID = 16 };

void ppu_perf_binaries_free(struct ppu_perf_binaries *binaries)
{
    free(binaries->listed.items);
    ppu_map_free(&binaries->build_ids);
    free(binaries->by_start.items);
    free(binaries->by_offset.items);
}

/* Only perf can name the code of the kernel and of a JIT. */
static bool is_program_file(struct ppu_bytes path)
{
    return ppu_bytes_starts(path, "/") && !ppu_bytes_starts(path, "//") &&
           !ppu_bytes_ends(path, ".ko") && !ppu_bytes_contains(path, ".ko.") &&
           !ppu_bytes_starts(ppu_base_name(path), "jitted-");
}

static bool is_build_id(struct ppu_bytes word)
{
    for (size_t i = 0; i < word.size; i++) {
        if (!ppu_hex_digits[(uint8_t)word.data[i]]) {
            return false;
        }
    }
    return word.size >= SHORTEST_BUILD_ID;
}

ppu_status ppu_perf_binaries_read_ids(struct ppu_perf_binaries *binaries, struct ppu_reader *reader,
                                      struct ppu_bytes list)
{
    for (struct ppu_bytes line; (line = ppu_scan_line(&list)).size;) {
        struct ppu_bytes id = ppu_scan_word(&line), path = ppu_bytes_trim(line);
        if (!is_build_id(id)) {
            continue;
        }
        struct ppu_perf_binary binary = {
            .file = is_program_file(path) ? ppu_profile_string(reader->profile, path) : 0,
            .build_id = ppu_profile_string(reader->profile, id)};
        uint32_t known = binary.build_id;
        ppu_map_get(&binaries->build_ids, binary.file, &known);
        if (!PPU_PUSH(binaries->listed, binary) ||
            !ppu_map_put(&binaries->build_ids, binary.file, known == binary.build_id ? known : 0)) {
            return ppu_out_of_memory(reader->err);
        }
    }
    return PPU_OK;
}

/* "PID/TID: [0xSTART(0xSIZE) @ OFFSET ...]: PERMISSIONS PATH". False unless it is code. */
static bool parse_load(struct ppu_profile *profile, struct ppu_bytes line,
                       struct ppu_perf_load *load)
{
    ppu_bytes_cut(&line, '[');
    if (!ppu_scan_hex(&line, &load->start) || !ppu_scan_literal(&line, "(") ||
        !ppu_scan_hex(&line, &load->size) || !ppu_scan_literal(&line, ") @") ||
        !ppu_scan_hex(&line, &load->offset) || load->start > INT64_MAX || load->size > INT64_MAX) {
        return false;
    }
    ppu_bytes_cut(&line, ']');
    ppu_scan_literal(&line, ":");
    bool is_code = ppu_bytes_contains(ppu_scan_word(&line), "x");
    struct ppu_bytes path = ppu_bytes_trim(line);
    load->file = is_code && is_program_file(path) ? ppu_profile_string(profile, path) : 0;
    return load->file != 0;
}

static uint64_t position_of(const struct ppu_perf_load *load, bool is_offset)
{
    return is_offset ? load->offset : load->start;
}

static int compare_loads(const void *left, const void *right, void *is_offset)
{
    const struct ppu_perf_load *a = left, *b = right;
    uint64_t at_a = position_of(a, *(bool *)is_offset), at_b = position_of(b, *(bool *)is_offset);
    if (a->file != b->file) {
        return PPU_COMPARE(a->file, b->file);
    }
    return at_a != at_b ? PPU_COMPARE(at_a, at_b) : PPU_COMPARE(a->size, b->size);
}

static void sort_and_drop_repeats(struct ppu_perf_loads *loads, bool is_offset)
{
    if (!loads->count) {
        return;
    }
    qsort_r(loads->items, loads->count, sizeof *loads->items, compare_loads, &is_offset);
    size_t kept = 1;
    for (size_t i = 1; i < loads->count; i++) {
        if (compare_loads(&loads->items[kept - 1], &loads->items[i], &is_offset)) {
            loads->items[kept++] = loads->items[i];
        }
    }
    loads->count = kept;
}

ppu_status ppu_perf_binaries_read_loads(struct ppu_perf_binaries *binaries,
                                        struct ppu_reader *reader, struct ppu_bytes script)
{
    while (ppu_bytes_skip_past(&script, " PERF_RECORD_MMAP")) {
        struct ppu_perf_load load = {0};
        uint32_t build_id = 1;
        if (!parse_load(reader->profile, ppu_bytes_cut(&script, '\n'), &load) ||
            (ppu_map_get(&binaries->build_ids, load.file, &build_id) && !build_id)) {
            continue; /* Where one path had several binaries, only perf knows which ran. */
        }
        if (!PPU_PUSH(binaries->by_start, load) || !PPU_PUSH(binaries->by_offset, load)) {
            return ppu_out_of_memory(reader->err);
        }
    }
    sort_and_drop_repeats(&binaries->by_start, false);
    sort_and_drop_repeats(&binaries->by_offset, true);
    return PPU_OK;
}

static struct ppu_perf_load *search(const struct ppu_perf_loads *loads, uint32_t file,
                                    bool is_offset, uint64_t position)
{
    struct ppu_perf_load key = {file, position, UINT64_MAX, position, 0};
    size_t above = 0;
    for (size_t end = loads->count; above < end;) {
        size_t middle = above + (end - above) / 2;
        if (compare_loads(&loads->items[middle], &key, &is_offset) <= 0) {
            above = middle + 1;
        } else {
            end = middle;
        }
    }
    for (size_t back = 1; back <= PPU_MIN(above, (size_t)MOST_OVERLAPS); back++) {
        struct ppu_perf_load *load = &loads->items[above - back];
        if (load->file == file && position - position_of(load, is_offset) < load->size) {
            return load;
        }
    }
    return NULL;
}

struct ppu_perf_load *ppu_perf_binaries_find(const struct ppu_perf_binaries *binaries,
                                             uint32_t file, bool is_offset, uint64_t *address)
{
    uint64_t offset = *address;
    if (!is_offset) {
        const struct ppu_perf_load *load = search(&binaries->by_start, file, false, *address);
        if (!load) {
            return NULL;
        }
        offset = *address - load->start + load->offset;
    }
    struct ppu_perf_load *range = search(&binaries->by_offset, file, true, offset);
    if (range) {
        *address = offset - range->offset + range->start;
    }
    return range;
}

uint32_t ppu_perf_binaries_mapping(const struct ppu_perf_binaries *binaries,
                                   struct ppu_perf_load *load, struct ppu_profile *profile)
{
    if (!load->mapping) {
        struct ppu_mapping mapping = {.start = load->start,
                                      .limit = load->start + load->size,
                                      .offset = load->offset,
                                      .file = load->file,
                                      .has_stand_in_names = true};
        ppu_map_get(&binaries->build_ids, load->file, &mapping.build_id);
        load->mapping = ppu_profile_add_mapping(profile, mapping);
    }
    return load->mapping;
}
