#include "format/scan.h"

const uint8_t ppu_hex_digits[256] = {
    ['0'] = 1,  ['1'] = 2,  ['2'] = 3,  ['3'] = 4,  ['4'] = 5,  ['5'] = 6,  ['6'] = 7,  ['7'] = 8,
    ['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12, ['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16,
    ['A'] = 11, ['B'] = 12, ['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
};

bool ppu_scan_integer(struct ppu_bytes *text, int64_t *number)
{
    struct ppu_bytes rest = *text;
    bool negative = ppu_scan_literal(&rest, "-");
    if (!ppu_scan_count(&rest, number)) {
        return false;
    }
    *number = negative ? -*number : *number;
    *text = rest;
    return true;
}

bool ppu_is_count(struct ppu_bytes word)
{
    int64_t number;
    return ppu_scan_count(&word, &number) && word.size == 0;
}

bool ppu_is_hex(struct ppu_bytes word)
{
    uint64_t number;
    return ppu_scan_hex(&word, &number) && word.size == 0;
}

int64_t ppu_split_line_number(struct ppu_bytes *place)
{
    struct ppu_bytes file = *place, digits = ppu_bytes_cut_last(&file, ':');
    int64_t line;
    if (digits.size == place->size || !ppu_scan_integer(&digits, &line) || digits.size) {
        return 0;
    }
    *place = file;
    return line > 0 ? line : 0;
}

bool ppu_split_parentheses(struct ppu_bytes *text, struct ppu_bytes *inside)
{
    if (!ppu_bytes_ends(*text, ")")) {
        return false;
    }
    size_t open = 0;
    for (size_t i = text->size; i-- > 0;) {
        open += text->data[i] == ')';
        if (text->data[i] == '(' && --open == 0) {
            *inside = (struct ppu_bytes){text->data + i + 1, text->size - i - 2};
            text->size = i;
            return true;
        }
    }
    return false;
}

struct ppu_bytes ppu_without_offset(struct ppu_bytes symbol)
{
    struct ppu_bytes name = symbol, offset = ppu_bytes_cut_last(&name, '+');
    bool has_offset =
        offset.size < symbol.size && ppu_bytes_starts(offset, "0x") && ppu_is_hex(offset);
    return has_offset ? name : symbol;
}

struct ppu_bytes ppu_base_name(struct ppu_bytes path)
{
    return ppu_bytes_cut_last(&path, '/');
}

struct ppu_bytes ppu_scan_line(struct ppu_bytes *rest)
{
    struct ppu_bytes line = PPU_LITERAL("");
    while (rest->size && !line.size) {
        line = ppu_bytes_trim(ppu_bytes_cut(rest, '\n'));
    }
    return line;
}
