/* The flame graph page, and the page that lists a folder. Each is one file that loads nothing. */
#include "base/text.h"
#include "profile/columns.h"
#include "render/stacks.h"
#include "render/top.h"
#include "render/words.h"

#include <inttypes.h>

enum { LONGEST_PATH_SHOWN = 512 };

extern const char ppu_asset_page_css[], ppu_asset_page_html[], ppu_asset_model_js[],
    ppu_asset_words_js[], ppu_asset_flame_js[], ppu_asset_table_js[], ppu_asset_page_js[];

static void open_head(struct ppu_buffer *out)
{
    ppu_buffer_puts(out,
                    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<style>\n");
    ppu_buffer_puts(out, ppu_asset_page_css);
    ppu_buffer_puts(out, "</style>\n<title>");
}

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

static void write_data(const struct ppu_view *view, const struct ppu_stacks *stacks,
                       struct ppu_buffer *out)
{
    ppu_buffer_printf(
        out, "<script type=\"application/json\" id=\"data\">{\"column\":%zu,\"hasBase\":%s,\n",
        view->column, ppu_profile_is_comparison(view->profile) ? "true" : "false");
    write_symbols(&stacks->symbols, out);
    write_stacks(stacks, out);
    ppu_buffer_puts(out, "\"columns\":[");
    for (size_t column = 0; column < view->profile->column_count; column++) {
        write_column(stacks, view->profile, column, out);
    }
    ppu_buffer_puts(out, "]}</script>\n");
}

ppu_status ppu_render_page(const struct ppu_view *view, struct ppu_buffer *out,
                           struct ppu_error *err)
{
    const char *const scripts[] = {ppu_asset_model_js, ppu_asset_words_js, ppu_asset_flame_js,
                                   ppu_asset_table_js, ppu_asset_page_js};
    PPU_AUTO(ppu_stacks_free) struct ppu_stacks stacks = {0};
    PPU_TRY(ppu_stacks_collect(&stacks, view->profile, err));
    open_head(out);
    ppu_view_write_title(view, out, PPU_MARKUP_XML);
    ppu_buffer_puts(out, "</title>\n</head>\n<body class=\"viewer\">\n<header><h1>");
    ppu_view_write_title(view, out, PPU_MARKUP_XML);
    ppu_buffer_puts(out, "</h1><p id=\"facts\">");
    ppu_view_write_facts(view, out, PPU_MARKUP_XML);
    ppu_buffer_puts(out, "</p></header>\n");
    ppu_buffer_puts(out, ppu_asset_page_html);
    write_data(view, &stacks, out);
    for (size_t i = 0; i < PPU_COUNT(scripts); i++) {
        ppu_buffer_printf(out, "<script>\n%s</script>\n", scripts[i]);
    }
    ppu_buffer_puts(out, "</body>\n</html>\n");
    return ppu_buffer_check(out, err);
}

static void write_cell(struct ppu_buffer *out, const char *text)
{
    ppu_buffer_puts(out, "<td>");
    ppu_escape_markup(out, ppu_bytes_of(text), PPU_MARKUP_XML);
    ppu_buffer_puts(out, "</td>");
}

static void write_link_cell(struct ppu_buffer *out, const char *path, const char *words)
{
    ppu_buffer_puts(out, "<td>");
    if (path) {
        ppu_buffer_puts(out, "<a href=\"");
        ppu_escape_url(out, ppu_bytes_of(path), "-._/");
        ppu_buffer_printf(out, "\">%s</a>", words);
    }
    ppu_buffer_puts(out, "</td>");
}

/* Tells our index pages, those of every release, from other files. So it must not change. */
#define INDEX_OPENING "Profiles</title>\n</head>\n<body class=\"index\">\n<header><h1>Profiles</h1>"

bool ppu_render_is_index(struct ppu_bytes head)
{
    return ppu_bytes_contains(head, INDEX_OPENING);
}

ppu_status ppu_render_index(const struct ppu_listed_profile *rows, size_t count,
                            struct ppu_buffer *out, struct ppu_error *err)
{
    open_head(out);
    ppu_buffer_printf(
        out,
        INDEX_OPENING
        "<p>%zu in this folder</p></header>\n"
        "<table>\n<thead><tr><th>Time</th><th>Service</th><th>Version</th><th>Type</th><th>Size</"
        "th><th>View</th><th>Download</th></tr></thead>\n<tbody>\n",
        count);
    for (size_t i = 0; i < count; i++) {
        ppu_buffer_puts(out, "<tr>");
        write_cell(out, rows[i].time_nanos ? ppu_time_text(rows[i].time_nanos).text : "");
        write_cell(out, rows[i].service);
        write_cell(out, rows[i].version);
        write_cell(out, rows[i].type);
        write_cell(out, ppu_amount_text((int64_t)rows[i].size, "bytes").text);
        write_link_cell(out, rows[i].page_path, "flame graph");
        write_link_cell(out, rows[i].profile_path, "pprof");
        ppu_buffer_puts(out, "</tr>\n");
    }
    ppu_buffer_puts(out, "</tbody>\n</table>\n</body>\n</html>\n");
    return ppu_buffer_check(out, err);
}
