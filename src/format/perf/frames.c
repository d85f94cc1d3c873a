#include "format/perf/frames.h"

#include "base/hash.h"

enum role { IN_HEADER, LEAF, CALLER };

struct frame {
    struct ppu_bytes address, symbol, file; /* Empty where perf printed none. */
};

bool ppu_perf_is_frame(struct ppu_bytes line)
{
    return ppu_is_hex(ppu_scan_word(&line));
}

bool ppu_perf_frame_names_file(struct ppu_bytes frame)
{
    struct ppu_bytes file;
    return ppu_split_parentheses(&frame, &file) && ppu_bytes_ends(frame, " ");
}

static struct frame split_frame(struct ppu_bytes line)
{
    struct frame frame = {.address = ppu_scan_word(&line), .file = PPU_LITERAL("")};
    if (ppu_perf_frame_names_file(line)) {
        ppu_split_parentheses(&line, &frame.file);
    }
    if (ppu_bytes_is(frame.file, "inlined") || ppu_bytes_is(frame.file, "[unknown]") ||
        ppu_bytes_is(frame.file, "unknown")) {
        frame.file.size = 0;
    }
    frame.symbol = ppu_without_offset(ppu_bytes_trim(line));
    return frame;
}

static struct ppu_perf_load *find_load(const struct ppu_perf_frames *frames, struct frame frame,
                                       bool is_offset, uint64_t *address)
{
    if (!frames->binaries || !ppu_scan_hex(&frame.address, address)) {
        return NULL;
    }
    uint32_t file = ppu_profile_string(frames->reader->profile, frame.file);
    return ppu_perf_binaries_find(frames->binaries, file, is_offset, address);
}

/* In call graphs some releases of perf print addresses, and others offsets in the file. The first
 * frame that can be only one of the two tells which. */
static bool call_graphs_hold_offsets(const struct ppu_perf_frames *frames, struct ppu_bytes script)
{
    while (script.size) {
        struct ppu_bytes line = ppu_bytes_cut(&script, '\n');
        if (ppu_bytes_starts(line, "\t")) {
            struct frame frame = split_frame(ppu_bytes_trim(line));
            uint64_t address;
            bool is_offset = find_load(frames, frame, true, &address) != NULL;
            if (is_offset != (find_load(frames, frame, false, &address) != NULL)) {
                return is_offset;
            }
        }
    }
    return true;
}

void ppu_perf_frames_init(struct ppu_perf_frames *frames, struct ppu_reader *reader,
                          const struct ppu_perf_binaries *binaries)
{
    *frames = (struct ppu_perf_frames){.reader = reader, .binaries = binaries};
    frames->call_graphs_hold_offsets = binaries && call_graphs_hold_offsets(frames, reader->rest);
}

/* Gives the mapping that stands for a file whose addresses are not known. */
static uint32_t find_mapping(struct ppu_reader *reader, struct ppu_bytes file)
{
    uint32_t name = ppu_profile_string(reader->profile, file), mapping = 0;
    if (!name || ppu_map_get(&reader->mappings, name, &mapping)) {
        return mapping;
    }
    mapping = ppu_profile_add_mapping(reader->profile,
                                      (struct ppu_mapping){.file = name, .has_functions = true});
    return ppu_remember_id(reader->profile, &reader->mappings, name, mapping);
}

/* With no address to keep, an unknown function is named after its file. */
static uint32_t add_by_name(struct ppu_perf_frames *frames, struct frame frame)
{
    PPU_AUTO_BUFFER stand_in = {0};
    if (!frame.symbol.size) {
        ppu_buffer_printf(&stand_in, "0x%.*s", PPU_BYTES_ARG(frame.address));
    } else if (ppu_bytes_is(frame.symbol, "[unknown]")) {
        struct ppu_bytes base = frame.file.size ? ppu_base_name(frame.file) : frame.symbol;
        bool bracketed = ppu_bytes_starts(base, "[");
        ppu_buffer_printf(&stand_in, "%s%.*s%s", bracketed ? "" : "[", PPU_BYTES_ARG(base),
                          bracketed ? "" : "]");
    }
    if (stand_in.failed) {
        return ppu_profile_fail(frames->reader->profile, PPU_PROFILE_NO_MEMORY);
    }
    struct ppu_location at = {.mapping = find_mapping(frames->reader, frame.file)};
    return ppu_reader_location(frames->reader, at,
                               stand_in.size ? ppu_buffer_bytes(&stand_in) : frame.symbol,
                               PPU_LITERAL(""), 0);
}

static uint32_t add_frame(struct ppu_perf_frames *frames, struct frame frame, enum role role)
{
    struct ppu_profile *profile = frames->reader->profile;
    struct ppu_location at = {0};
    struct ppu_perf_load *load = find_load(
        frames, frame, role != IN_HEADER && frames->call_graphs_hold_offsets, &at.address);
    if (!load) {
        return add_by_name(frames, frame);
    }
    /* A caller's address is where it resumes, which may be on the line after the call. */
    at.address -= role == CALLER && at.address > load->start;
    at.mapping = ppu_perf_binaries_mapping(frames->binaries, load, profile);
    return frame.symbol.size && !ppu_bytes_is(frame.symbol, "[unknown]")
               ? ppu_reader_location(frames->reader, at, frame.symbol, PPU_LITERAL(""), 0)
               : ppu_profile_location(profile, at, NULL);
}

static bool push(struct ppu_perf_frames *frames, struct ppu_bytes line, enum role role)
{
    struct ppu_reader *reader = frames->reader;
    uint64_t key = ppu_hash_text(line, frames->binaries ? role : 0);
    uint32_t location;
    if (ppu_map_get(&reader->frame_texts, key, &location)) {
        ppu_reader_push(reader, location);
    } else if (ppu_perf_is_frame(line)) {
        ppu_reader_push_new(reader, key, add_frame(frames, split_frame(line), role));
    } else {
        return false;
    }
    return true;
}

bool ppu_perf_frames_push(struct ppu_perf_frames *frames, struct ppu_bytes line)
{
    /* The frame below the kernel's was interrupted, and made no call. */
    bool is_caller = frames->reader->stack.count && frames->follows_user_frame;
    frames->follows_user_frame =
        !(ppu_bytes_starts(line, "ff") && line.size > 16 && line.data[16] == ' ');
    return push(frames, line, is_caller ? CALLER : LEAF);
}

void ppu_perf_frames_push_from_header(struct ppu_perf_frames *frames, struct ppu_bytes rest)
{
    if ((!ppu_bytes_starts(rest, "0x") && push(frames, rest, IN_HEADER)) ||
        !ppu_perf_frame_names_file(rest)) {
        return;
    }
    for (struct ppu_bytes from = rest, word; (word = ppu_scan_word(&rest)).size; from = rest) {
        if (word.size >= 12 && ppu_is_hex(word)) {
            push(frames, from, IN_HEADER);
            return;
        }
    }
}

bool ppu_perf_frames_add_source_line(struct ppu_perf_frames *frames, struct ppu_bytes line)
{
    struct ppu_reader *reader = frames->reader;
    struct ppu_profile *profile = reader->profile;
    struct ppu_bytes file = line;
    file.size -= ppu_bytes_ends(file, " (inlined)") ? strlen(" (inlined)") : 0;
    size_t size = file.size;
    int64_t number = ppu_split_line_number(&file);
    if (file.size == size) {
        return ppu_bytes_ends(file, "]") || ppu_bytes_ends(file, ":?");
    }
    uint32_t *top = reader->stack.count ? &reader->stack.items[reader->stack.count - 1] : NULL;
    if (number && top && profile->locations.items[*top].line_count) {
        uint32_t name = profile->functions.items[ppu_location_lines(profile, *top)->function].name;
        *top = ppu_reader_location(reader, profile->locations.items[*top],
                                   profile->strings.items[name], file, number);
    }
    return true;
}
