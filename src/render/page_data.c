#include "render/page_data.h"

#include "base/text.h"
#include "profile/columns.h"
#include "render/stacks.h"
#include "render/top.h"

#include <inttypes.h>

enum { LONGEST_PATH_SHOWN = 512 };

/* Not printf, which would take most of the time for a large profile. */
static void write_number(struct ppu_buffer *out, uint64_t number, bool is_first)
{
    char text[21];
    size_t start = sizeof text;
    do {
        text[--start] = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    if (!is_first) {
        text[--start] = ',';
    }
    ppu_buffer_append(out, text + start, sizeof text - start);
}

static void write_symbols(const struct ppu_symbols *symbols, struct ppu_buffer *out)
{
    ppu_buffer_puts(out, "\"symbols\":[");
    for (size_t i = 0; i < symbols->table.count; i++) {
        const struct ppu_symbol *symbol = &symbols->table.items[i];
        ppu_buffer_puts(out, i ? ",[" : "[");
        ppu_escape_json(out, symbol->name);
        ppu_buffer_putc(out, ',');
        size_t excess = symbol->file.size - PPU_MIN(symbol->file.size, LONGEST_PATH_SHOWN);
        ppu_escape_json(out, ppu_bytes_skip(symbol->file, excess));
        ppu_buffer_printf(out, ",%" PRId64 "]", symbol->line);
    }
    ppu_buffer_puts(out, "],\n");
}

/* For each stack: its depth, how many frames it shares with the one before, and the others. */
static void write_stacks(const struct ppu_stacks *stacks, struct ppu_buffer *out)
{
    ppu_buffer_printf(out, "\"stackCount\":%zu,\"frameCount\":%zu,\"stacks\":[", stacks->rows.count,
                      stacks->frames.count);
    for (size_t i = 0; i < stacks->rows.count; i++) {
        const struct ppu_stack *row = &stacks->rows.items[i];
        write_number(out, row->depth, i == 0);
        write_number(out, row->shared, false);
        for (size_t level = row->shared; level < row->depth; level++) {
            write_number(out, stacks->frames.items[row->first + level], false);
        }
    }
    ppu_buffer_puts(out, "],\n");
}

static void write_column(const struct ppu_stacks *stacks, const struct ppu_profile *profile,
                         size_t column, struct ppu_buffer *out)
{
    struct ppu_unit unit = ppu_unit_parse(ppu_column_unit(profile, column));
    const char *dimension = unit.dimension == PPU_UNIT_TIME   ? "time"
                            : unit.dimension == PPU_UNIT_SIZE ? "size"
                                                              : "count";
    ppu_buffer_puts(out, column ? ",\n{\"name\":" : "{\"name\":");
    ppu_escape_json(out, ppu_bytes_of(ppu_column_name(profile, column)));
    ppu_buffer_printf(out, ",\"dimension\":\"%s\",\"scale\":%" PRId64 ",\"values\":[", dimension,
                      unit.scale);
    for (size_t i = 0; i < stacks->rows.count; i++) {
        int64_t value = ppu_sample_values(profile, stacks->rows.items[i].sample)[column];
        ppu_buffer_puts(out, i ? "," : "");
        ppu_buffer_puts(out, value < 0 ? "-" : "");
        write_number(out, ppu_magnitude(value), true);
    }
    ppu_buffer_puts(out, "]}");
}

/* Here and below, `is_used` marks the strings that are referred to by id. */
static void write_sites(const struct ppu_sites *sites, bool *is_used, struct ppu_buffer *out)
{
    ppu_buffer_puts(out, "\"sites\":[");
    for (size_t i = 0; i < sites->table.count; i++) {
        const struct ppu_site *site = &sites->table.items[i];
        is_used[site->file] = true;
        ppu_buffer_printf(out, "%s[%" PRIu32 ",%" PRIu32 ",%" PRId64, i ? "," : "", site->symbol,
                          site->file, site->line);
        if (site->address) {
            ppu_buffer_printf(out, ",\"0x%" PRIx64 "\"", site->address);
        }
        ppu_buffer_putc(out, ']');
    }
    ppu_buffer_puts(out, "],\n");
}

static void write_label_set(const struct ppu_profile *profile, struct ppu_label_set set,
                            bool *is_used, struct ppu_buffer *out)
{
    for (size_t i = 0; i < set.count; i++) {
        const struct ppu_label *label = &profile->labels.items[set.first + i];
        uint32_t text = label->text ? label->text : label->unit;
        is_used[label->key] = is_used[text] = true;
        ppu_buffer_printf(out, "%s[%" PRIu32 ",%" PRIu32, i ? "," : "", label->key, text);
        if (!label->text) {
            ppu_buffer_printf(out, ",\"%" PRId64 "\"", label->number);
        }
        ppu_buffer_putc(out, ']');
    }
}

static void write_labels(const struct ppu_stacks *stacks, const struct ppu_profile *profile,
                         bool *is_used, struct ppu_buffer *out)
{
    ppu_buffer_puts(out, "\"labelSets\":[");
    for (size_t i = 0; i < profile->label_sets.count; i++) {
        ppu_buffer_puts(out, i ? ",[" : "[");
        write_label_set(profile, profile->label_sets.items[i], is_used, out);
        ppu_buffer_putc(out, ']');
    }
    ppu_buffer_puts(out, "],\n\"labelSetOf\":[");
    for (size_t i = 0; i < stacks->rows.count; i++) {
        write_number(out, profile->samples.items[stacks->rows.items[i].sample].label_set, i == 0);
    }
    ppu_buffer_puts(out, "],\n");
}

static void write_texts(const struct ppu_profile *profile, const bool *is_used,
                        struct ppu_buffer *out)
{
    ppu_buffer_puts(out, "\"texts\":{\"0\":\"\"");
    for (size_t id = 1; id < profile->strings.count; id++) {
        if (is_used[id]) {
            ppu_buffer_printf(out, ",\"%zu\":", id);
            ppu_escape_json(out, profile->strings.items[id]);
        }
    }
    ppu_buffer_puts(out, "},\n");
}

ppu_status ppu_page_data_write(const struct ppu_view *view, struct ppu_buffer *out,
                               struct ppu_error *err)
{
    const struct ppu_profile *profile = view->profile;
    PPU_AUTO(ppu_stacks_free) struct ppu_stacks stacks = {0};
    PPU_TRY(ppu_stacks_collect(&stacks, profile, PPU_FRAMES_ARE_SITES, err));
    PPU_AUTO_FREE bool *is_used = ppu_calloc(profile->strings.count, sizeof *is_used);
    if (!is_used) {
        return ppu_out_of_memory(err);
    }
    ppu_buffer_printf(out, "{\"column\":%zu,\n", view->column);
    write_symbols(&stacks.symbols, out);
    write_sites(&stacks.sites, is_used, out);
    write_stacks(&stacks, out);
    write_labels(&stacks, profile, is_used, out);
    write_texts(profile, is_used, out);
    ppu_buffer_puts(out, "\"columns\":[");
    for (size_t column = 0; column < profile->column_count; column++) {
        write_column(&stacks, profile, column, out);
    }
    ppu_buffer_puts(out, "]}");
    return PPU_OK;
}
