#include "render/symbols.h"

#include "base/buffer.h"
#include "base/file.h"

#include <inttypes.h>

enum { LONGEST_FILE_NAME = 255, FRAMES_FOR_ANY_PROFILE = 16 << 20, MOST_INLINED_PER_FRAME = 64 };

void ppu_symbols_free(struct ppu_symbols *symbols)
{
    ppu_keyed_free(&symbols->table);
    free(symbols->stack.items);
    free(symbols->ids.items);
    free(symbols->first_id);
    ppu_arena_free(&symbols->arena);
}

static bool add_symbol(struct ppu_symbols *symbols, struct ppu_symbol symbol)
{
    symbol.unsorted_id = (uint32_t)symbols->table.count;
    struct ppu_symbol *own =
        PPU_FIND_OR_PUSH(symbols->table, ppu_hash_text(symbol.name, 0), symbol);
    if (own && own->unsorted_id == symbol.unsorted_id) {
        own->name.data = ppu_arena_copy(&symbols->arena, symbol.name);
    }
    return own && own->name.data && PPU_PUSH(symbols->ids, own->unsorted_id);
}

static bool add_nameless(struct ppu_symbols *symbols, const struct ppu_profile *profile,
                         const struct ppu_location *location, enum ppu_bare_addresses bare)
{
    struct ppu_bytes file = profile->strings.items[profile->mappings.items[location->mapping].file];
    PPU_AUTO_BUFFER name = {0};
    if (bare == PPU_ADDRESSES_APART && location->address) {
        ppu_buffer_printf(&name, "0x%" PRIx64 "%s", location->address, file.size ? " " : "");
    }
    if (file.size) {
        const char *tail = file.data + file.size - PPU_MIN(file.size, LONGEST_FILE_NAME);
        const char *base = ppu_path_base(tail);
        /* As in "[vdso]" and "[kernel.kallsyms]_text". */
        bool has_brackets = base[0] == '[' && strchr(base, ']');
        ppu_buffer_printf(&name, has_brackets ? "%s" : "[%s]", base);
    } else if (!name.size) {
        ppu_buffer_puts(&name, "<unknown>");
    }
    return !name.failed &&
           add_symbol(symbols, (struct ppu_symbol){ppu_buffer_bytes(&name), .file = file});
}

/* `known` holds one more than the symbol of each string seen, so that a name is hashed once. */
static bool add_location(struct ppu_symbols *symbols, const struct ppu_profile *profile,
                         uint32_t id, enum ppu_bare_addresses bare, uint32_t *known)
{
    const struct ppu_location *location = &profile->locations.items[id];
    bool added = location->line_count || add_nameless(symbols, profile, location, bare);
    for (size_t i = 0; added && i < location->line_count; i++) {
        const struct ppu_line *line = &ppu_location_lines(profile, id)[i];
        const struct ppu_function *function = &profile->functions.items[line->function];
        uint32_t name = ppu_function_shown_name(function);
        struct ppu_symbol symbol = {
            .name = profile->strings.items[name],
            .file = profile->strings.items[function->file],
            .line = function->start_line ? function->start_line : line->line,
        };
        if (!symbol.name.size) {
            added = add_nameless(symbols, profile, location, bare);
        } else if (known[name]) {
            added = PPU_PUSH(symbols->ids, known[name] - 1);
        } else {
            added = add_symbol(symbols, symbol);
            known[name] = added ? symbols->ids.items[symbols->ids.count - 1] + 1 : 0;
        }
    }
    return added;
}

static int compare_symbols(const void *a, const void *b)
{
    return ppu_bytes_compare(((const struct ppu_symbol *)a)->name,
                             ((const struct ppu_symbol *)b)->name);
}

static ppu_status sort_by_name(struct ppu_symbols *symbols, struct ppu_error *err)
{
    PPU_AUTO_FREE uint32_t *sorted_ids = ppu_calloc(symbols->table.count, sizeof *sorted_ids);
    if (!sorted_ids) {
        return ppu_out_of_memory(err);
    }
    PPU_SORT(symbols->table, compare_symbols);
    ppu_map_free(&symbols->table.positions);
    for (uint32_t id = 0; id < symbols->table.count; id++) {
        sorted_ids[symbols->table.items[id].unsorted_id] = id;
    }
    for (size_t i = 0; i < symbols->ids.count; i++) {
        symbols->ids.items[i] = sorted_ids[symbols->ids.items[i]];
    }
    return PPU_OK;
}

/* A location of many lines, in many stacks, would otherwise take quadratic time. */
static ppu_status check_spelled_out_size(const struct ppu_profile *profile, struct ppu_error *err)
{
    uint64_t limit =
        FRAMES_FOR_ANY_PROFILE + MOST_INLINED_PER_FRAME * (uint64_t)profile->frames.count;
    uint64_t total = 0;
    for (size_t i = 0; i < profile->samples.count && total <= limit; i++) {
        for (size_t depth = 0; depth < profile->samples.items[i].depth; depth++) {
            total += profile->locations.items[ppu_sample_frames(profile, i)[depth]].line_count;
        }
    }
    return total <= limit
               ? PPU_OK
               : ppu_fail(err, PPU_LIMIT, NULL,
                          "with inlined functions, the stacks exceed the limit of %" PRIu64
                          " frames",
                          limit);
}

ppu_status ppu_symbols_collect(struct ppu_symbols *symbols, const struct ppu_profile *profile,
                               enum ppu_bare_addresses bare, struct ppu_error *err)
{
    PPU_TRY(check_spelled_out_size(profile, err));
    PPU_AUTO_FREE uint32_t *known = ppu_calloc(profile->strings.count, sizeof *known);
    symbols->first_id = ppu_calloc(profile->locations.count + 1, sizeof *symbols->first_id);
    if (!known || !symbols->first_id) {
        return ppu_out_of_memory(err);
    }
    for (uint32_t id = 0; id < profile->locations.count; id++) {
        if (!add_location(symbols, profile, id, bare, known)) {
            return ppu_out_of_memory(err);
        }
        symbols->first_id[id + 1] = symbols->ids.count;
    }
    return sort_by_name(symbols, err);
}

ppu_status ppu_symbols_spell_out(struct ppu_symbols *symbols, const struct ppu_profile *profile,
                                 size_t sample, struct ppu_error *err)
{
    symbols->stack.count = 0;
    for (size_t i = 0; i < profile->samples.items[sample].depth; i++) {
        uint32_t location = ppu_sample_frames(profile, sample)[i];
        for (size_t at = symbols->first_id[location]; at < symbols->first_id[location + 1]; at++) {
            if (!PPU_PUSH(symbols->stack, symbols->ids.items[at])) {
                return ppu_out_of_memory(err);
            }
        }
    }
    return PPU_OK;
}
