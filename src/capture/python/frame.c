/* Gives a Python frame its name, file and line. */
#include "capture/python/stack.h"

#include "base/text.h"
#include "format/folded/frame.h"

enum { OBJECT_SIZE = 16, BYTES_CONTENT = 32, STRING_STATE = 32 };

static bool read_content(const struct ppu_python *python, uint64_t address, uint64_t size,
                         struct ppu_buffer *out)
{
    enum { LARGEST = 16 << 20 };
    bool is_read = size <= LARGEST && ppu_buffer_reserve(out, size + 1) &&
                   ppu_python_read(python->process, address, out->data, size);
    out->size = is_read ? size : 0;
    return is_read;
}

static bool read_size(const struct ppu_python *python, uint64_t object, uint64_t *size)
{
    return ppu_python_read(python->process, object + python->layout.object_padding + OBJECT_SIZE,
                           size, sizeof *size);
}

/* A string holds one, two or four bytes for each character, after a head whose size varies. */
static bool add_string(const struct ppu_python *python, uint64_t object, struct ppu_buffer *out)
{
    enum { WIDTH_BITS = 7, COMPACT = 8, ASCII = 16, LONGEST = 4096 };
    const struct ppu_python_layout *layout = &python->layout;
    uint64_t length = 0;
    uint32_t state = 0;
    if (!read_size(python, object, &length) || length > LONGEST ||
        !ppu_python_read(python->process, object + layout->object_padding + STRING_STATE, &state,
                         sizeof state)) {
        return false;
    }
    state >>= layout->object_padding && layout->minor >= 14 ? 8 : 2;
    size_t width = state & WIDTH_BITS;
    PPU_AUTO_BUFFER characters = {0};
    if (!(state & COMPACT) || (width != 1 && width != 2 && width != 4) ||
        !read_content(python, object + (state & ASCII ? layout->ascii_size : layout->unicode_size),
                      length * width, &characters)) {
        return false;
    }
    for (size_t at = 0; at < characters.size; at += width) {
        uint32_t character = 0;
        memcpy(&character, characters.data + at, width);
        /* Python keeps the bytes of a path that is no UTF-8 as surrogates, which become U+FFFD. */
        ppu_utf8_append(out, character);
    }
    return true;
}

/* Up to 3.10 the table has pairs of steps: in the instructions, and in the lines. */
static int64_t line_by_pairs(struct ppu_bytes table, int minor,
                             const struct ppu_python_frame *frame)
{
    enum { NO_LINE = -128 };
    int64_t line = frame->first_line, offset = 0;
    for (size_t at = 0; at + 1 < table.size; at += 2) {
        offset += (uint8_t)table.data[at];
        int step =
            (int8_t)table.data[at + 1]; /* NOLINT(bugprone-signed-char-misuse,cert-str34-c) */
        bool is_past = offset > frame->instruction;
        /* In 3.10 a pair ends a range of instructions, and before that it starts one. */
        line += (minor == 10 ? step != NO_LINE : !is_past) ? step : 0;
        if (is_past) {
            break;
        }
    }
    return line;
}

static int64_t signed_varint_at(struct ppu_bytes table, size_t at)
{
    enum { BITS = 6, MORE = 1 << BITS, MOST_BITS = 36 };
    int64_t value = 0;
    for (int shift = 0; at < table.size && shift < MOST_BITS; shift += BITS) {
        value |= (int64_t)(table.data[at] & (MORE - 1)) << shift;
        if (!(table.data[at++] & MORE)) {
            break;
        }
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11 on each entry starts with a byte whose top bit is set. It holds the entry's form, and
 * how many instructions the entry covers. */
static int64_t line_by_entries(struct ppu_bytes table, const struct ppu_python_frame *frame)
{
    enum { START = 0x80, SAME_LINE = 10, TWO_LINES_ON = 12, NO_LINE = 15 };
    int64_t line = frame->first_line, offset = 0;
    for (size_t at = 0; at < table.size && offset <= frame->instruction; at++) {
        uint8_t first = (uint8_t)table.data[at];
        int form = first >> 3 & 15;
        if (!(first & START)) {
            continue;
        }
        offset += 2 * ((int64_t)(first & 7) + 1);
        if (form > SAME_LINE && form != NO_LINE) {
            line += form <= TWO_LINES_ON ? form - SAME_LINE : signed_varint_at(table, at + 1);
        }
    }
    return line;
}

uint32_t ppu_python_locate(const struct ppu_python *python, const struct ppu_python_frame *frame,
                           struct ppu_profile *profile)
{
    const struct ppu_python_layout *layout = &python->layout;
    PPU_AUTO_BUFFER name = {0};
    PPU_AUTO_BUFFER file = {0};
    PPU_AUTO_BUFFER table = {0};
    uint64_t size = 0;
    if (!add_string(python, frame->name, &name) || !add_string(python, frame->file, &file) ||
        !read_size(python, frame->lines, &size) ||
        !read_content(python, frame->lines + layout->object_padding + BYTES_CONTENT, size,
                      &table) ||
        name.failed || file.failed) {
        return 0;
    }
    int64_t line = layout->minor > 10
                       ? line_by_entries(ppu_buffer_bytes(&table), frame)
                       : line_by_pairs(ppu_buffer_bytes(&table), layout->minor, frame);
    return ppu_folded_python_frame(profile, ppu_buffer_bytes(&name), ppu_buffer_bytes(&file),
                                   PPU_MAX(line, 1));
}
