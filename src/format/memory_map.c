#include "format/memory_map.h"

enum { MAX_VARIABLES = 16, MAX_PATH_SIZE = 4096, USUAL_MAIN_START = 0x400000 };

/* Lines such as "build=/path" define what "$build" means in later lines. */
struct variables {
    struct {
        struct ppu_bytes name, value;
    } items[MAX_VARIABLES];
    size_t count;
};

struct range {
    uint64_t start;
    uint32_t mapping;
};

bool ppu_memory_map_starts(struct ppu_bytes line)
{
    return ppu_bytes_ends(line, "--- Memory map: ---") || ppu_bytes_ends(line, "MAPPED_LIBRARIES:");
}

static uint32_t expand_path(struct ppu_profile *profile, const struct variables *variables,
                            struct ppu_bytes path)
{
    PPU_AUTO_BUFFER expanded = {0};
    while (path.size && expanded.size < MAX_PATH_SIZE) {
        struct ppu_bytes piece = ppu_bytes_head(path, 1);
        ppu_scan_advance(&path, 1);
        for (size_t i = 0; piece.data[0] == '$' && i < variables->count; i++) {
            struct ppu_bytes name = variables->items[i].name;
            if (ppu_bytes_equal(ppu_bytes_head(path, name.size), name)) {
                ppu_scan_advance(&path, name.size);
                piece = ppu_bytes_head(variables->items[i].value, MAX_PATH_SIZE);
                break;
            }
        }
        ppu_buffer_add(&expanded, piece);
    }
    return expanded.failed ? ppu_profile_fail(profile, PPU_PROFILE_NO_MEMORY)
                           : ppu_profile_string(profile, ppu_buffer_bytes(&expanded));
}

/* Drops a prefix such as "I0101 12:00:00 file.cc:12] ". */
static struct ppu_bytes without_log_prefix(struct ppu_bytes line)
{
    struct ppu_bytes rest = line;
    struct ppu_bytes prefix = ppu_bytes_cut(&rest, ']');
    bool is_prefix =
        rest.size && !ppu_bytes_contains(prefix, "[") && ppu_split_line_number(&prefix);
    return is_prefix ? rest : line;
}

static bool is_permissions(struct ppu_bytes word)
{
    for (size_t i = 0; i < word.size; i++) {
        if (!strchr("-rwxps", word.data[i])) {
            return false;
        }
    }
    return word.size > 0;
}

/* "OFFSET MAJOR:MINOR INODE", as in /proc/PID/maps. */
static bool scan_proc_fields(struct ppu_bytes *line, uint64_t *offset, int64_t *inode)
{
    uint64_t device;
    return ppu_scan_hex(line, offset) && ppu_scan_hex(line, &device) &&
           ppu_scan_literal(line, ":") && ppu_scan_hex(line, &device) &&
           ppu_scan_count(line, inode);
}

/* False for a line that maps no code. */
static bool parse_mapping(struct ppu_profile *profile, const struct variables *variables,
                          struct ppu_bytes line, struct ppu_mapping *mapping)
{
    if (!ppu_scan_hex(&line, &mapping->start)) {
        return false;
    }
    ppu_scan_literal(&line, "-");
    if (!ppu_scan_hex(&line, &mapping->limit) || mapping->limit <= mapping->start) {
        return false;
    }
    ppu_scan_literal(&line, ":");
    struct ppu_bytes rest = line;
    struct ppu_bytes permissions = ppu_scan_word(&rest);
    if (is_permissions(permissions)) {
        if (!ppu_bytes_contains(permissions, "x")) {
            return false;
        }
        line = rest;
    }
    rest = line;
    int64_t inode;
    if (scan_proc_fields(&rest, &mapping->offset, &inode)) {
        mapping->inode = (uint32_t)inode;
        rest.size -= ppu_bytes_ends(rest, " (deleted)") ? strlen(" (deleted)") : 0;
        mapping->file = expand_path(profile, variables, ppu_bytes_trim(rest));
        return true;
    }
    mapping->offset = 0;
    mapping->file = expand_path(profile, variables, ppu_scan_word(&line));
    if (ppu_scan_literal(&line, "(@") && ppu_scan_hex(&line, &mapping->offset)) {
        ppu_scan_literal(&line, ")");
    }
    struct ppu_bytes build_id = ppu_scan_word(&line);
    if (ppu_is_hex(ppu_bytes_head(build_id, 16))) {
        mapping->build_id = ppu_profile_string(profile, build_id);
    }
    return true;
}

static bool agree(uint32_t a, uint32_t b)
{
    return !a || !b || a == b;
}

/* Extends `last` if `next` is a further piece of the same mapping. */
static bool absorb(struct ppu_mapping *last, const struct ppu_mapping *next)
{
    if (!agree(last->file, next->file) || !agree(last->build_id, next->build_id) ||
        last->limit != next->start ||
        (last->offset && next->offset &&
         last->offset + (last->limit - last->start) != next->offset)) {
        return false;
    }
    last->limit = next->limit;
    last->file = next->file ? next->file : last->file;
    last->inode = next->inode ? next->inode : last->inode;
    last->build_id = next->build_id ? next->build_id : last->build_id;
    return true;
}

static void read_mappings(struct ppu_reader *reader)
{
    struct ppu_profile *profile = reader->profile;
    struct variables variables = {0};
    while (ppu_reader_next(reader)) {
        if (reader->format->starts(reader->line)) {
            ppu_reader_unread(reader);
            return;
        }
        struct ppu_bytes line = without_log_prefix(reader->line);
        struct ppu_mapping mapping = {0};
        if (parse_mapping(profile, &variables, line, &mapping)) {
            size_t count = profile->mappings.count;
            if (count == 1 || !absorb(&profile->mappings.items[count - 1], &mapping)) {
                ppu_profile_add_mapping(profile, mapping);
            }
        } else if (ppu_bytes_contains(line, "=") && variables.count < MAX_VARIABLES) {
            variables.items[variables.count].name = ppu_bytes_trim(ppu_bytes_cut(&line, '='));
            variables.items[variables.count++].value = ppu_bytes_trim(line);
        }
    }
}

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return a->start != b->start ? PPU_COMPARE(a->start, b->start)
                                : PPU_COMPARE(b->mapping, a->mapping);
}

static void start_at_file_start(struct ppu_mapping *mapping)
{
    mapping->start -= mapping->offset;
    mapping->offset = 0;
}

static uint32_t find_mapping(struct ppu_profile *profile, const struct range *ranges, size_t count,
                             uint64_t address)
{
    size_t above = 0;
    for (size_t end = count; above < end;) {
        size_t middle = above + (end - above) / 2;
        if (ranges[middle].start <= address) {
            above = middle + 1;
        } else {
            end = middle;
        }
    }
    if (above > 0 && address < profile->mappings.items[ranges[above - 1].mapping].limit) {
        return ranges[above - 1].mapping;
    }
    /* Some writers leave out the first piece of a mapping that was split. */
    if (above < count) {
        struct ppu_mapping *next = &profile->mappings.items[ranges[above].mapping];
        if (next->start - next->offset <= address) {
            start_at_file_start(next);
            return ranges[above].mapping;
        }
    }
    return 0;
}

static ppu_status place_locations(struct ppu_reader *reader)
{
    struct ppu_profile *profile = reader->profile;
    size_t count = profile->mappings.count - 1;
    PPU_AUTO_FREE struct range *ranges = ppu_calloc(count, sizeof *ranges);
    if (!ranges) {
        return ppu_out_of_memory(reader->err);
    }
    for (size_t i = 0; i < count; i++) {
        struct ppu_mapping *mapping = &profile->mappings.items[i + 1];
        if (mapping->start - mapping->offset == USUAL_MAIN_START && i == 0) {
            start_at_file_start(mapping);
        }
        ranges[i] = (struct range){mapping->start, (uint32_t)(i + 1)};
    }
    qsort(ranges, count, sizeof *ranges, compare_ranges);
    uint32_t catch_all = 0;
    bool all_named = true;
    for (size_t i = 1; i < profile->locations.count; i++) {
        struct ppu_location *location = &profile->locations.items[i];
        location->mapping = find_mapping(profile, ranges, count, location->address);
        if (!location->mapping && location->address) {
            if (!catch_all) {
                catch_all =
                    ppu_profile_add_mapping(profile, (struct ppu_mapping){.limit = UINT64_MAX});
            }
            location->mapping = catch_all;
            all_named = all_named && location->line_count;
        }
    }
    if (catch_all) {
        profile->mappings.items[catch_all].has_functions = all_named;
    }
    return PPU_OK;
}

static bool may_be_main(struct ppu_bytes file)
{
    return file.size && file.data[0] != '[' && !ppu_bytes_ends(file, ".so") &&
           !ppu_bytes_contains(file, ".so.") && !ppu_bytes_contains(file, ".so_") &&
           !ppu_bytes_ends(file, ".map") && !ppu_bytes_contains(file, "lib/modules/") &&
           !ppu_bytes_starts(file, "//") && !ppu_bytes_starts(file, "/anon_hugepage");
}

void ppu_memory_map_put_main_first(struct ppu_profile *profile)
{
    struct ppu_mapping *mappings = profile->mappings.items;
    uint32_t found = 1;
    while (found < profile->mappings.count &&
           !may_be_main(profile->strings.items[mappings[found].file])) {
        found++;
    }
    if (found > 1 && found < profile->mappings.count) {
        PPU_SWAP(mappings[1], mappings[found]);
        for (size_t i = 1; i < profile->locations.count; i++) {
            uint32_t *mapping = &profile->locations.items[i].mapping;
            if (*mapping == 1 || *mapping == found) {
                *mapping = *mapping == 1 ? found : 1;
            }
        }
    }
    ppu_profile_forget_indexes(profile);
}

ppu_status ppu_memory_map_read(struct ppu_reader *reader)
{
    read_mappings(reader);
    PPU_TRY(place_locations(reader));
    ppu_memory_map_put_main_first(reader->profile);
    return PPU_OK;
}
