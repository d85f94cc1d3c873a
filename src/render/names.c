#include "render/names.h"

#include "base/text.h"

bool ppu_name_drop_template_arguments(struct ppu_buffer *out, struct ppu_bytes name)
{
    size_t open = 0;
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        if (c == '<' && (open || (i && ppu_is_word_byte(name.data[i - 1])))) {
            open++;
        } else if (open) {
            open -= c == '>';
        } else {
            ppu_buffer_putc(out, c);
        }
    }
    return open == 0;
}

/* Gives the width of the character that starts with this byte. Wide ones take 3 or 4 bytes. */
static size_t columns_of(char byte)
{
    return (uint8_t)byte >= 0xe0 ? 2 : ((uint8_t)byte & 0xc0) != 0x80;
}

static bool fits(struct ppu_bytes text, size_t room)
{
    size_t columns = 0;
    for (size_t i = 0; i < text.size && columns <= room; i++) {
        columns += columns_of(text.data[i]);
    }
    return columns <= room;
}

/* "find" for "find(int) const", and for "find (tree.py:12)". */
static struct ppu_bytes without_parameters(struct ppu_bytes name)
{
    size_t end = name.size - (ppu_bytes_ends(name, " const") ? strlen(" const") : 0);
    if (!ppu_bytes_ends(ppu_bytes_head(name, end), ")")) {
        return name;
    }
    for (size_t open = 0; end-- > 1;) {
        open += name.data[end] == ')';
        if (name.data[end] == '(' && --open == 0) {
            return ppu_bytes_trim(ppu_bytes_head(name, end));
        }
    }
    return name;
}

/* The size of a leading "http.", "(*conn)." or "std::", or 0. A closure's number or a file's
 * extension tells nothing alone, so what precedes it is no scope. */
static size_t scope_size(struct ppu_bytes name)
{
    size_t size = 0;
    while (size < name.size && !strchr(".: [", name.data[size])) {
        size++;
    }
    struct ppu_bytes rest = ppu_bytes_skip(name, size);
    size_t separator = ppu_bytes_starts(rest, "::") ? 2 : ppu_bytes_starts(rest, ".");
    rest = ppu_bytes_skip(rest, separator);
    struct ppu_bytes number = ppu_bytes_skip(rest, ppu_bytes_starts(rest, "func") ? 4 : 0);
    bool is_number = number.size && number.data[0] >= '0' && number.data[0] <= '9';
    bool is_extension = ppu_is_one_of(ppu_bytes_head(rest, 2), "py js so") &&
                        !(rest.size > 2 && ppu_is_word_byte(rest.data[2]));
    return size && separator && rest.size && !is_number && !is_extension ? size + separator : 0;
}

/* A third of the room goes to the start, but a few letters read better from the start alone. */
static void add_without_middle(struct ppu_buffer *out, struct ppu_bytes name, size_t room)
{
    enum { FEWEST_FOR_BOTH_ENDS = 7 };
    size_t head_room = room > FEWEST_FOR_BOTH_ENDS ? 1 + room / 3 : room;
    size_t head = 0, tail = name.size, used = 1;
    while (head < name.size && used + columns_of(name.data[head]) <= head_room) {
        used += columns_of(name.data[head++]);
    }
    for (size_t at = name.size; at-- > head && used + columns_of(name.data[at]) <= room;) {
        used += columns_of(name.data[at]);
        tail = columns_of(name.data[at]) ? at : tail;
    }
    ppu_buffer_add(out, ppu_bytes_head(name, head));
    ppu_buffer_puts(out, "…");
    ppu_buffer_add(out, ppu_bytes_skip(name, tail));
}

struct ppu_bytes ppu_name_without_path(struct ppu_bytes name)
{
    size_t start = 0;
    for (size_t i = 0; i + 1 < name.size && !strchr("([< :", name.data[i]); i++) {
        start = name.data[i] == '/' ? i + 1 : start;
    }
    return ppu_bytes_skip(name, start);
}

void ppu_name_fit(struct ppu_buffer *out, struct ppu_bytes name, size_t room)
{
    PPU_AUTO_BUFFER printable = {0};
    PPU_AUTO_BUFFER plain = {0};
    ppu_escape_terminal(&printable, name);
    name = ppu_buffer_bytes(&printable);
    name = fits(name, room) ? name : ppu_name_without_path(name);
    if (!fits(name, room) && ppu_name_drop_template_arguments(&plain, name)) {
        name = ppu_buffer_bytes(&plain);
    }
    name = fits(name, room) ? name : without_parameters(name);
    while (!fits(name, room) && scope_size(name)) {
        name = ppu_bytes_skip(name, scope_size(name));
    }
    out->failed |= printable.failed || plain.failed;
    if (fits(name, room)) {
        ppu_buffer_add(out, name);
    } else {
        add_without_middle(out, name, room);
    }
}
