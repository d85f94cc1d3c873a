#include "symbolize/dwarf_index.h"

#include "symbolize/ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

enum { MOST_NESTING = 512 };

/* A function's code, or a copy of it that is inlined into `caller`. */
struct scope {
    Dwarf_Die die;
    uint32_t caller;
};

struct unit {
    Dwarf_Die die;
    Dwarf_Die content; /* Differs from `die` under -gsplit-dwarf. */
    const char *folder;
    bool is_indexed;
    PPU_ARRAY(struct scope) scopes;
    struct ppu_ranges scope_ranges;
};

struct ppu_dwarf {
    Dwarf *handle;
    PPU_ARRAY(struct unit) units;
    struct ppu_ranges unit_ranges; /* From the units, as clang writes no .debug_aranges. */
};

static bool add_ranges(struct ppu_ranges *ranges, Dwarf_Die *die, size_t id)
{
    Dwarf_Addr base;
    Dwarf_Addr low;
    Dwarf_Addr high;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &low, &high)) > 0;) {
        /* Linkers move the code that they discard to address 0 or 1. */
        if (low > 1 && low < high &&
            !PPU_PUSH(*ranges, (struct ppu_range){low, high, (uint32_t)id, 0})) {
            return false;
        }
    }
    return true;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name, Dwarf_Word fallback)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : fallback;
}

struct ppu_dwarf *ppu_dwarf_new(Elf *elf)
{
    struct ppu_dwarf *dwarf = ppu_calloc(1, sizeof *dwarf);
    if (!dwarf) {
        return NULL;
    }
    dwarf->handle = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    struct unit unit = {0};
    uint8_t type;
    for (Dwarf_CU *at = NULL; dwarf->handle && dwarf_get_units(dwarf->handle, at, &at, NULL, &type,
                                                               &unit.die, &unit.content) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton) {
            continue;
        }
        unit.content = type == DW_UT_skeleton && unit.content.addr ? unit.content : unit.die;
        unit.folder = text_of(&unit.die, DW_AT_comp_dir);
        if (!add_ranges(&dwarf->unit_ranges, &unit.die, dwarf->units.count) ||
            !PPU_PUSH(dwarf->units, unit)) {
            ppu_dwarf_free(dwarf);
            return NULL;
        }
    }
    ppu_ranges_sort(&dwarf->unit_ranges);
    return dwarf;
}

void ppu_dwarf_free(struct ppu_dwarf *dwarf)
{
    if (dwarf) {
        for (size_t i = 0; i < dwarf->units.count; i++) {
            free(dwarf->units.items[i].scopes.items);
            free(dwarf->units.items[i].scope_ranges.items);
        }
        free(dwarf->units.items);
        free(dwarf->unit_ranges.items);
        dwarf_end(dwarf->handle);
        free(dwarf);
    }
}

static bool may_hold_code(int tag)
{
    return tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module ||
           tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

/* `caller` is PPU_NO_ID outside functions, and inside those that have no code. */
static bool index_children(struct unit *unit, Dwarf_Die *parent, uint32_t caller, unsigned depth)
{
    Dwarf_Die die;
    for (bool more = depth < MOST_NESTING && dwarf_child(parent, &die) == 0; more;
         more = dwarf_siblingof(&die, &die) == 0) {
        int tag = dwarf_tag(&die);
        bool is_inlined = tag == DW_TAG_inlined_subroutine && caller != PPU_NO_ID;
        uint32_t inner = caller;
        if (is_inlined || tag == DW_TAG_subprogram) {
            size_t before = unit->scope_ranges.count;
            if (!add_ranges(&unit->scope_ranges, &die, unit->scopes.count)) {
                return false;
            }
            bool counts = is_inlined || unit->scope_ranges.count > before;
            inner = counts ? (uint32_t)unit->scopes.count : PPU_NO_ID;
            if (counts &&
                !PPU_PUSH(unit->scopes, (struct scope){die, is_inlined ? caller : PPU_NO_ID})) {
                return false;
            }
        } else if (!may_hold_code(tag)) {
            continue;
        }
        if (!index_children(unit, &die, inner, depth + 1)) {
            return false;
        }
    }
    return true;
}

static bool index_unit(struct unit *unit)
{
    if (!unit->is_indexed) {
        unit->scopes.count = unit->scope_ranges.count = 0;
        if (!index_children(unit, &unit->content, PPU_NO_ID, 0)) {
            return false;
        }
        ppu_ranges_sort(&unit->scope_ranges);
        unit->is_indexed = true;
    }
    return true;
}

static struct ppu_source_frame position(const struct unit *unit, const char *file, int64_t line,
                                        uint64_t column)
{
    bool needs_folder = file && *file != '/' && unit->folder && *unit->folder == '/';
    return (struct ppu_source_frame){.folder = needs_folder ? unit->folder : NULL,
                                     .file = file,
                                     .line = line,
                                     .column = (uint32_t)column};
}

static struct ppu_source_frame position_of_address(struct unit *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line = 0;
    int column = 0;
    if (!row || dwarf_lineno(row, &line) != 0 || dwarf_linecol(row, &column) != 0) {
        return (struct ppu_source_frame){0};
    }
    return position(unit, dwarf_linesrc(row, NULL, NULL), line, (unsigned)column);
}

static struct ppu_source_frame position_of_call(struct unit *unit, Dwarf_Die *inlined)
{
    Dwarf_Files *files;
    size_t count;
    Dwarf_Word index = number_of(inlined, DW_AT_call_file, UINT64_MAX);
    bool known = dwarf_getsrcfiles(&unit->die, &files, &count) == 0 && index < count;
    return position(unit, known ? dwarf_filesrc(files, index, NULL, NULL) : NULL,
                    (int64_t)number_of(inlined, DW_AT_call_line, 0),
                    number_of(inlined, DW_AT_call_column, 0));
}

static void name_frame(struct ppu_source_frame *frame, Dwarf_Die *die)
{
    static const unsigned best_first[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    for (size_t i = 0; i < PPU_COUNT(best_first) && !frame->name; i++) {
        frame->name = text_of(die, best_first[i]);
    }
    int line;
    frame->start_line = dwarf_decl_line(die, &line) == 0 ? line : 0;
}

bool ppu_dwarf_find(struct ppu_dwarf *dwarf, uint64_t address, struct ppu_source_frames *frames)
{
    uint32_t unit_id = ppu_ranges_find(&dwarf->unit_ranges, address);
    if (unit_id == PPU_NO_ID) {
        return true;
    }
    struct unit *unit = &dwarf->units.items[unit_id];
    if (!index_unit(unit)) {
        return false;
    }
    struct ppu_source_frame frame = position_of_address(unit, address);
    uint32_t id = ppu_ranges_find(&unit->scope_ranges, address);
    if (id == PPU_NO_ID) {
        return PPU_PUSH(*frames, frame); /* Assembly has lines but no functions. */
    }
    for (;;) {
        struct scope *scope = &unit->scopes.items[id];
        name_frame(&frame, &scope->die);
        if (!PPU_PUSH(*frames, frame)) {
            return false;
        }
        if (scope->caller == PPU_NO_ID) {
            return true;
        }
        frame = position_of_call(unit, &scope->die);
        id = scope->caller;
    }
}
