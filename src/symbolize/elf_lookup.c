/* Names an address: by DWARF, else by the symbol table. */
#include "symbolize/elf_file.h"

static bool add_symbols(struct ppu_elf *elf, Elf_Data *table, size_t names, int binding)
{
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF ||
            GELF_ST_BIND(symbol.st_info) != binding) {
            continue;
        }
        const char *name = elf_strptr(elf->handle, names, symbol.st_name);
        /* On ARM the lowest bit marks Thumb code. */
        uint64_t low =
            symbol.st_value - (elf->header.e_machine == EM_ARM ? symbol.st_value % 2 : 0);
        /* A symbol never covers more than its size: what follows may be a stripped function. */
        struct ppu_range range = {low, low + PPU_MAX(symbol.st_size, 1),
                                  (uint32_t)elf->symbol_names.count, 0};
        if (name && *name &&
            (!PPU_PUSH(elf->symbol_names, name) || !PPU_PUSH(elf->symbol_ranges, range))) {
            return false;
        }
    }
    return true;
}

static bool read_symbols(struct ppu_elf *elf)
{
    /* Among aliases, the last one added wins. */
    static const int bindings[] = {STB_LOCAL, STB_WEAK, STB_GLOBAL};
    GElf_Shdr header;
    if (elf->has_read_symbols || !elf->symbol_section ||
        !gelf_getshdr(elf->symbol_section, &header)) {
        return true;
    }
    Elf_Data *table = elf_getdata(elf->symbol_section, NULL);
    for (size_t i = 0; table && i < PPU_COUNT(bindings); i++) {
        if (!add_symbols(elf, table, header.sh_link, bindings[i])) {
            elf->symbol_ranges.count = 0;
            return false;
        }
    }
    ppu_ranges_sort(&elf->symbol_ranges);
    elf->has_read_symbols = true;
    return true;
}

bool ppu_elf_find_symbol(const struct ppu_elf *elf, const char *name, uint64_t *offset)
{
    GElf_Shdr header;
    if (!elf->symbol_section || !gelf_getshdr(elf->symbol_section, &header)) {
        return false;
    }
    Elf_Data *table = elf_getdata(elf->symbol_section, NULL);
    GElf_Sym symbol;
    for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
        const char *own = elf_strptr(elf->handle, header.sh_link, symbol.st_name);
        if (symbol.st_shndx != SHN_UNDEF && own && strcmp(own, name) == 0) {
            *offset = symbol.st_value - elf->lowest_address;
            return true;
        }
    }
    return false;
}

static bool is_mangled(const char *name)
{
    return name && ppu_bytes_starts(ppu_bytes_of(name), "_Z");
}

void ppu_elf_preload(struct ppu_elf *elf)
{
    if (elf->has_dwarf && !elf->dwarf) {
        elf->dwarf = ppu_dwarf_new(elf->handle);
    }
}

/* Appends to elf->frames. False when out of memory. */
static bool look_up(struct ppu_elf *elf, struct ppu_elf *with_symbols, uint64_t address)
{
    struct ppu_source_frames *frames = &elf->frames;
    size_t first = frames->count;
    if (elf->has_dwarf) {
        ppu_elf_preload(elf);
        if (!elf->dwarf || !ppu_dwarf_find(elf->dwarf, address, frames)) {
            return false;
        }
    }
    if (!read_symbols(with_symbols) ||
        (frames->count == first && !PPU_PUSH(*frames, (struct ppu_source_frame){0}))) {
        return false;
    }
    uint32_t id = ppu_ranges_find(&with_symbols->symbol_ranges, address);
    const char *symbol = id == PPU_NO_ID ? NULL : with_symbols->symbol_names.items[id];
    /* GCC's DWARF gives a C++ function of internal linkage its unqualified name only. */
    struct ppu_source_frame *outermost = &frames->items[frames->count - 1];
    if (!outermost->name || (is_mangled(symbol) && !is_mangled(outermost->name))) {
        outermost->name = symbol;
    }
    size_t kept = first;
    for (size_t i = first; outermost->name && i < frames->count; i++) {
        if (frames->items[i].name) {
            frames->items[kept++] = frames->items[i];
        }
    }
    frames->count = kept;
    return true;
}

ppu_status ppu_elf_find(struct ppu_elf *elf, struct ppu_elf *code, uint64_t address,
                        const struct ppu_source_frame **frames, size_t *count,
                        struct ppu_error *err)
{
    const struct ppu_frame_span *span = PPU_FIND(elf->spans, address);
    size_t first = elf->frames.count;
    if (!span && look_up(elf, elf->has_full_symbol_table ? elf : code, address)) {
        span = PPU_FIND_OR_PUSH(elf->spans, address,
                                (struct ppu_frame_span){first, elf->frames.count - first});
    }
    if (!span) {
        return ppu_out_of_memory(err);
    }
    *frames = elf->frames.items + span->first;
    *count = span->count;
    return PPU_OK;
}
