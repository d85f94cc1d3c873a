/* The thread listing of gperftools servers. */
#include "format/legacy/legacy.h"
#include "format/memory_map.h"

static bool is_thread_header(struct ppu_bytes line)
{
    return ppu_bytes_starts(line, "--- Thread ") && ppu_bytes_ends(line, "stack: ---");
}

static bool is_listing_header(struct ppu_bytes line)
{
    return ppu_bytes_starts(line, "--- threadz ");
}

static bool starts(struct ppu_bytes input)
{
    struct ppu_bytes line = ppu_scan_line(&input);
    return is_listing_header(line) || is_thread_header(line);
}

/* "PC: 0x1: NAME", "0x1: NAME" or "creator: 0x1 0x2 ...". */
static ppu_status push_frames(struct ppu_reader *reader, uint64_t *leaf)
{
    struct ppu_bytes line = reader->line;
    if (!ppu_bytes_starts(line, "0x")) {
        ppu_bytes_cut(&line, ':');
    }
    bool found = false;
    for (uint64_t address; ppu_scan_literal(&line, "0x") && ppu_scan_hex(&line, &address);) {
        found = true;
        struct ppu_bytes name =
            ppu_scan_literal(&line, ":") ? ppu_bytes_trim(line) : PPU_LITERAL("");
        if (reader->stack.count == 0) {
            *leaf = address;
        } else if (reader->stack.count == 1 && address == *leaf) {
            continue; /* The signal handler and the unwinder both report the leaf. */
        } else {
            address--;
        }
        if (name.size) {
            struct ppu_location at = {.address = address};
            ppu_reader_push(reader, ppu_reader_location(reader, at, name, PPU_LITERAL(""), 0));
        } else {
            ppu_reader_push_address(reader, address);
        }
    }
    return found ? PPU_OK : ppu_reader_expected(reader, "a frame's address");
}

/* `previous_depth` is that of the thread before, whose frames are still in the stack's array. */
static ppu_status read_thread(struct ppu_reader *reader, size_t *previous_depth)
{
    static const int64_t one = 1;
    uint64_t leaf = 0;
    bool same_as_previous = false;
    while (ppu_reader_next(reader)) {
        if (ppu_bytes_starts(reader->line, "---") || ppu_memory_map_starts(reader->line)) {
            ppu_reader_unread(reader);
            break;
        }
        if (ppu_bytes_contains(reader->line, "same as previous thread") && !reader->stack.count) {
            same_as_previous = true;
        } else if (!same_as_previous) {
            PPU_TRY(push_frames(reader, &leaf));
        }
    }
    if (same_as_previous) {
        reader->stack.count = *previous_depth;
    }
    *previous_depth = reader->stack.count;
    ppu_reader_add_sample(reader, &one);
    return ppu_reader_spend_frames(reader, *previous_depth);
}

static ppu_status read_threads(struct ppu_reader *reader)
{
    PPU_TRY(ppu_reader_columns(reader, (const char *const[]){"thread", "count", NULL}));
    ppu_profile_set_period(reader->profile, "thread", "count", 1);
    ppu_legacy_declare(reader->profile, PPU_TYPE_THREADS);
    size_t previous_depth = 0;
    PPU_AUTO(ppu_map_free) struct ppu_map seen = {0};
    while (ppu_reader_next(reader) && !ppu_memory_map_starts(reader->line) &&
           !ppu_bytes_starts(reader->line, "---- no stack trace for")) {
        uint64_t key = ppu_hash_text(reader->line, 0);
        /* A second heading, or a thread that comes again, begins the next listing. */
        if (is_listing_header(reader->line) ? seen.index.count > 0 : ppu_map_has(&seen, key)) {
            ppu_reader_unread(reader);
            break;
        }
        if (is_thread_header(reader->line)) {
            if (!ppu_map_put(&seen, key, 0)) {
                return ppu_out_of_memory(reader->err);
            }
            PPU_TRY(read_thread(reader, &previous_depth));
        } else if (seen.index.count) {
            return ppu_reader_expected(reader, "\"--- Thread ID (name: NAME) stack: ---\"");
        }
    }
    return ppu_memory_map_read(reader);
}

const struct ppu_input_format ppu_threadz_format = {"thread text", starts, read_threads};
