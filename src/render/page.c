/* The flame graph page, and the page that lists a folder. Each is one file that loads nothing. */
#include "base/text.h"
#include "profile/units.h"
#include "render/words.h"

extern const char ppu_asset_page_css[], ppu_asset_page_html[], ppu_asset_model_js[],
    ppu_asset_box_js[], ppu_asset_names_js[], ppu_asset_words_js[], ppu_asset_view_js[],
    ppu_asset_search_js[], ppu_asset_labels_js[], ppu_asset_details_js[], ppu_asset_controls_js[],
    ppu_asset_flame_js[], ppu_asset_table_js[], ppu_asset_theme_js[], ppu_asset_verdict_js[],
    ppu_asset_page_js[];

/* Tells our pages, those of every release, from other files. So it must not change. */
#define PAGE_OPENING                                                                               \
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"                      \
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"                   \
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "                  \
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<style>\n"

bool ppu_render_is_page(struct ppu_bytes head)
{
    return ppu_bytes_starts(head, PAGE_OPENING);
}

static void open_head(struct ppu_buffer *out)
{
    ppu_buffer_puts(out, PAGE_OPENING);
    ppu_buffer_puts(out, ppu_asset_page_css);
    ppu_buffer_puts(out, "</style>\n<title>");
}

static void write_link(struct ppu_buffer *out, const char *path, const char *words)
{
    ppu_buffer_puts(out, "<a href=\"");
    ppu_escape_url(out, ppu_bytes_of(path), "-._/");
    ppu_buffer_printf(out, "\">%s</a>", words);
}

ppu_status ppu_render_page(const struct ppu_view *view, struct ppu_buffer *out,
                           struct ppu_error *err)
{
    const char *const scripts[] = {
        ppu_asset_model_js,    ppu_asset_box_js,    ppu_asset_names_js,  ppu_asset_words_js,
        ppu_asset_view_js,     ppu_asset_search_js, ppu_asset_labels_js, ppu_asset_details_js,
        ppu_asset_controls_js, ppu_asset_flame_js,  ppu_asset_table_js,  ppu_asset_theme_js,
        ppu_asset_verdict_js,  ppu_asset_page_js};
    open_head(out);
    ppu_view_write_title(view, out, PPU_MARKUP_XML);
    ppu_buffer_puts(out, "</title>\n</head>\n<body class=\"viewer\">\n<header>");
    if (view->index_path) {
        write_link(out, view->index_path, "← All profiles");
    }
    ppu_buffer_puts(out, "<h1>");
    ppu_view_write_title(view, out, PPU_MARKUP_XML);
    ppu_buffer_puts(out, "</h1><p id=\"totals\"></p><p id=\"facts\">");
    ppu_view_write_facts(view, out, PPU_MARKUP_XML);
    ppu_buffer_puts(out, "</p></header>\n");
    ppu_buffer_puts(out, ppu_asset_page_html);
    ppu_buffer_puts(out, "<script type=\"application/json\" id=\"data\">");
    PPU_TRY(ppu_page_data_write(view, out, err));
    ppu_buffer_puts(out, "</script>\n");
    if (view->verdict) {
        ppu_buffer_printf(out,
                          "<script type=\"application/json\" id=\"verdict-data\">%s</script>\n",
                          view->verdict);
    }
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
        write_link(out, path, words);
    }
    ppu_buffer_puts(out, "</td>");
}

void ppu_render_index_row(const struct ppu_listed_profile *row, struct ppu_buffer *out)
{
    ppu_buffer_puts(out, "<tr>");
    write_cell(out, row->time_nanos ? ppu_time_text(row->time_nanos).text : "");
    write_cell(out, row->service);
    write_cell(out, row->version);
    write_cell(out, row->type);
    write_cell(out, row->project);
    write_cell(out, row->labels);
    write_cell(out, row->sources);
    write_cell(out, ppu_amount_text((int64_t)row->size, "bytes").text);
    write_link_cell(out, row->page_path, "flame graph");
    write_link_cell(out, row->profile_path, "pprof");
    ppu_buffer_puts(out, "</tr>\n");
}

/* Tells our index pages, those of every release, from other files. So it must not change. */
#define INDEX_OPENING "Profiles</title>\n</head>\n<body class=\"index\">\n<header><h1>Profiles</h1>"

bool ppu_render_is_index(struct ppu_bytes head)
{
    return ppu_bytes_contains(head, INDEX_OPENING);
}

ppu_status ppu_render_index(struct ppu_bytes rows, size_t count, size_t left_out,
                            struct ppu_buffer *out, struct ppu_error *err)
{
    open_head(out);
    ppu_buffer_printf(out, INDEX_OPENING "<p>%s in this folder",
                      ppu_amount_text((int64_t)(count + left_out), "").text);
    if (left_out) {
        ppu_buffer_printf(
            out, ". The newest %s are listed; the files of the other %s are in profiles/.",
            ppu_amount_text((int64_t)count, "").text, ppu_amount_text((int64_t)left_out, "").text);
    }
    ppu_buffer_puts(
        out, "</p></header>\n<table>\n<thead><tr><th>Time</th><th>Service</th><th>Version</th>"
             "<th>Type</th><th>Project</th><th>Labels</th><th>Source</th><th>Size</th>"
             "<th>View</th><th>Download</th></tr></thead>\n<tbody>\n");
    ppu_buffer_add(out, rows);
    ppu_buffer_printf(out,
                      "</tbody>\n</table>\n<script>\n%snew Theme();\n</script>\n</body>\n</html>\n",
                      ppu_asset_theme_js);
    return ppu_buffer_check(out, err);
}
