#include "format/legacy/legacy.h"

#include "base/text.h"
#include "format/memory_map.h"

#include <math.h>

/* These match the same functions as the lists in pprof's legacy_profile.go. */
static const char allocator_frames[] =
    "(tc_)?(calloc|cfree|malloc|free|memalign|posix_memalign|pvalloc|valloc|realloc)|"
    "do_memalign|__posix_memalign|tcmalloc::.*|tc_(new|newarray)(_nothrow)?|tc_delete(array)?|"
    "malloc_zone_(malloc|calloc|valloc|realloc|memalign|free)|runtime\\..*|BaseArena::.*|"
    "(::)?do_malloc(_no_errno|_pages)?|DoSampledAllocation|MallocedMemBlock::MallocedMemBlock|"
    "_M_allocate|__builtin_(vec_)?(delete|new)|__libc_malloc|cpp_alloc|operator new(\\[\\])?|"
    "(__gnu_cxx::new_allocator::|__malloc_alloc_template::|simple_alloc::)?allocate";
static const char kept_runtime_frames[] = "runtime\\.(panic|reflectcall|call[0-9]*)";
static const char lock_frames[] =
    "(base::)?(RecordLock|SubmitMutex|SubmitSpinLock)ProfileData.*|"
    "((base::)?Mutex::)?(AwaitCommon|Unlock|ReaderUnlock).*|((base::)?MutexLock::)?~MutexLock.*|"
    "(SpinLock::)?(Slow)?Unlock.*|(SpinLockHolder::)?~SpinLockHolder.*";
static const char signal_frames[] =
    "ProfileData::Add|(ProfileData|CpuProfiler)::prof_handler|__pthread_sighandler|__restore";

const char *const ppu_legacy_heap_columns[] = {"alloc_objects", "count",         "alloc_space",
                                               "bytes",         "inuse_objects", "count",
                                               "inuse_space",   "bytes",         NULL};

void ppu_legacy_declare(struct ppu_profile *profile, enum ppu_type type)
{
    const char *dropped = type == PPU_TYPE_CONTENTION ? lock_frames : signal_frames;
    if (type == PPU_TYPE_HEAP) {
        dropped = allocator_frames;
        profile->keep_frames = ppu_profile_cstring(profile, kept_runtime_frames);
    }
    profile->drop_frames = ppu_profile_cstring(profile, dropped);
    profile->declared_type = type;
    profile->counting = PPU_COUNTS_SINCE_START;
}

static bool scan_pair(struct ppu_bytes *line, int64_t pair[2])
{
    return ppu_scan_integer(line, &pair[0]) && ppu_scan_literal(line, ":") &&
           ppu_scan_integer(line, &pair[1]);
}

bool ppu_legacy_scan_heap_counts(struct ppu_bytes *line, int64_t values[PPU_HEAP_VALUES])
{
    return scan_pair(line, values + PPU_HEAP_IN_USE) && ppu_scan_literal(line, "[") &&
           scan_pair(line, values + PPU_HEAP_ALLOCATED) && ppu_scan_literal(line, "]");
}

void ppu_legacy_unsample(struct ppu_reader *reader, int64_t count_and_bytes[2], int64_t rate)
{
    double count = (double)count_and_bytes[0], bytes = (double)count_and_bytes[1];
    if (!count_and_bytes[0] || !count_and_bytes[1]) {
        count_and_bytes[0] = count_and_bytes[1] = 0;
    } else if (rate > 1) {
        /* Sampling is a Poisson process, so this is one over the chance to see such an object. */
        double scale = 1 / (1 - exp(-(bytes / count) / (double)rate));
        count_and_bytes[0] = ppu_reader_truncate(reader, count * scale);
        count_and_bytes[1] = ppu_reader_truncate(reader, bytes * scale);
    }
}

void ppu_legacy_label_size(struct ppu_reader *reader, const int64_t count_and_bytes[2])
{
    if (count_and_bytes[0]) {
        ppu_reader_label(reader,
                         (struct ppu_label){.key = ppu_profile_cstring(reader->profile, "bytes"),
                                            .number = count_and_bytes[1] / count_and_bytes[0]});
    }
}

static bool scan_address(struct ppu_bytes *text, uint64_t *address)
{
    ppu_scan_blanks(text);
    return ppu_bytes_starts(*text, "0x") && ppu_scan_hex(text, address);
}

ppu_status ppu_legacy_push_addresses(struct ppu_reader *reader, struct ppu_bytes addresses,
                                     uint64_t adjustment)
{
    for (uint64_t address; scan_address(&addresses, &address);) {
        /* Go pads short stacks with zeros. */
        if (address >= adjustment) {
            ppu_reader_push_address(reader, address - adjustment);
        }
    }
    return addresses.size ? ppu_reader_expected(reader, "addresses such as 0x4a1f20") : PPU_OK;
}

/* One escape of Go's %q, after its backslash. */
static bool unescape(struct ppu_bytes *text, struct ppu_buffer *out)
{
    static const char letters[] = "abfnrtv\\\"", meanings[] = "\a\b\f\n\r\t\v\\\"";
    char letter = text->data[0];
    ppu_scan_advance(text, 1);
    const char *simple = memchr(letters, letter, sizeof letters - 1);
    if (simple) {
        ppu_buffer_putc(out, meanings[simple - letters]);
        return true;
    }
    struct ppu_bytes digits = ppu_bytes_head(*text, letter == 'x' ? 2 : letter == 'u' ? 4 : 8);
    ppu_scan_advance(text, digits.size);
    uint64_t code;
    if (!ppu_scan_hex(&digits, &code) || digits.size || code > 0x10ffff) {
        return false;
    }
    if (letter == 'x') {
        ppu_buffer_putc(out, (char)code);
    } else {
        ppu_utf8_append(out, (uint32_t)code);
    }
    return true;
}

static bool scan_quoted(struct ppu_profile *profile, struct ppu_bytes *text, uint32_t *string)
{
    PPU_AUTO_BUFFER plain = {0};
    bool sound = ppu_scan_literal(text, "\"");
    while (sound && text->size && text->data[0] != '"') {
        char c = text->data[0];
        ppu_scan_advance(text, 1);
        if (c == '\\' && text->size) {
            sound = unescape(text, &plain);
        } else {
            ppu_buffer_putc(&plain, c);
        }
    }
    *string = plain.failed ? ppu_profile_fail(profile, PPU_PROFILE_NO_MEMORY)
                           : ppu_profile_string(profile, ppu_buffer_bytes(&plain));
    return sound && ppu_scan_literal(text, "\"");
}

static ppu_status read_labels(struct ppu_reader *reader, struct ppu_bytes text)
{
    while (!ppu_scan_literal(&text, "}")) {
        struct ppu_label label = {0};
        if (!scan_quoted(reader->profile, &text, &label.key) || !ppu_scan_literal(&text, ":") ||
            !scan_quoted(reader->profile, &text, &label.text)) {
            return ppu_reader_expected(reader, "labels such as {\"key\":\"value\"}");
        }
        if (label.text) {
            ppu_reader_label(reader, label);
        }
        ppu_scan_literal(&text, ",");
    }
    return PPU_OK;
}

/* "0xADDRESS NAME+0xOFFSET FILE:LINE", or the address alone. */
static ppu_status push_named_frame(struct ppu_reader *reader, struct ppu_bytes text)
{
    uint64_t key;
    if (ppu_reader_push_known(reader, text, &key)) {
        return PPU_OK;
    }
    struct ppu_location at = {0};
    if (!ppu_scan_hex(&text, &at.address)) {
        return ppu_reader_expected(reader, "an address");
    }
    if (!text.size) {
        if (at.address) {
            ppu_reader_push_address(reader, at.address);
        }
        return PPU_OK;
    }
    /* Names may hold spaces and editors expand tabs, so the offset is what ends the name. */
    const char *offset = memmem(text.data, text.size, "+0x", 3);
    if (!offset) {
        return ppu_reader_expected(reader, "\"# ADDRESS NAME+OFFSET FILE:LINE\"");
    }
    struct ppu_bytes name = {text.data, (size_t)(offset - text.data)};
    ppu_scan_advance(&text, name.size);
    ppu_scan_word(&text);
    ppu_scan_blanks(&text);
    int64_t line = ppu_split_line_number(&text);
    ppu_reader_push_new(reader, key,
                        ppu_reader_location(reader, at, ppu_bytes_trim(name), text, line));
    return PPU_OK;
}

static bool next_is_comment(const struct ppu_reader *reader)
{
    struct ppu_bytes rest = reader->rest;
    while (rest.size && ppu_is_space(rest.data[0])) {
        ppu_scan_advance(&rest, 1);
    }
    return ppu_bytes_starts(rest, "#");
}

ppu_status ppu_legacy_read_stack(struct ppu_reader *reader, struct ppu_bytes addresses)
{
    size_t depth = 0;
    if (!ppu_scan_literal(&addresses, "@")) {
        return ppu_reader_expected(reader, "\"@\" and a stack after the numbers");
    }
    if (!next_is_comment(reader)) {
        return ppu_legacy_push_addresses(reader, addresses, 1);
    }
    struct ppu_bytes unchecked = addresses;
    for (uint64_t address; scan_address(&unchecked, &address);) {
        depth += address != 0;
    }
    if (unchecked.size) {
        return ppu_reader_expected(reader, "addresses such as 0x4a1f20");
    }
    while (next_is_comment(reader) && ppu_reader_next(reader)) {
        struct ppu_bytes text = ppu_bytes_skip(reader->line, 1);
        ppu_scan_blanks(&text);
        if (ppu_bytes_starts(text, "0x")) {
            PPU_TRY(push_named_frame(reader, text));
        } else if (ppu_scan_literal(&text, "labels: {")) {
            PPU_TRY(read_labels(reader, text));
        }
    }
    if (reader->stack.count == 0) {
        return ppu_legacy_push_addresses(reader, addresses, 1);
    }
    reader->hid_runtime_frames |= reader->stack.count < depth;
    return PPU_OK;
}

ppu_status ppu_legacy_read_body(struct ppu_reader *reader,
                                ppu_status (*read_sample)(struct ppu_reader *, void *),
                                void *context)
{
    while (ppu_reader_next(reader) && !ppu_memory_map_starts(reader->line)) {
        if (reader->line.data[0] == '#') {
            continue;
        }
        if (!ppu_is_digit(reader->line.data[0]) && reader->format->starts(reader->line)) {
            ppu_reader_unread(reader);
            break;
        }
        if (ppu_bytes_starts(reader->line, "---")) {
            break;
        }
        PPU_TRY(read_sample(reader, context));
    }
    return ppu_memory_map_read(reader);
}
