#include "base/text.h"
#include "profile/columns.h"
#include "render/top.h"
#include "render/words.h"

enum { ROWS = 10 };

static void write_row(const struct ppu_top *top, const struct ppu_top_row *row,
                      struct ppu_buffer *out)
{
    const int64_t weights[] = {row->flat, row->cumulative};
    for (size_t i = 0; i < PPU_COUNT(weights); i++) {
        ppu_buffer_printf(out, "| %s | %s ",
                          ppu_weight_text(weights[i], top->unit, top->is_comparison).text,
                          ppu_share_text((double)weights[i], (double)top->total).text);
    }
    ppu_buffer_puts(out, "| <code>");
    ppu_escape_shortened(out, top->symbols.table.items[row->symbol].name, 160, PPU_MARKUP_MARKDOWN);
    ppu_buffer_puts(out, "</code> |\n");
}

ppu_status ppu_render_markdown(const struct ppu_view *view, const char *link,
                               struct ppu_buffer *out, struct ppu_error *err)
{
    PPU_AUTO_TOP top = {0};
    PPU_TRY(ppu_top_compute(view->profile, view->column, &top, err));
    ppu_buffer_puts(out, "\n### ");
    ppu_view_write_title(view, out, PPU_MARKUP_MARKDOWN);
    ppu_buffer_puts(out, "\n\n");
    if (link && link[0]) {
        ppu_buffer_puts(out, "[Open the profile](");
        ppu_escape_url(out, ppu_bytes_of(link), "-._~:/?#@!$&+,;=%");
        ppu_buffer_puts(out, ")\n\n");
    }
    ppu_buffer_printf(out, "%s of <code>", top.is_comparison ? "Change" : "Total");
    ppu_escape_markup(out, ppu_bytes_of(ppu_column_name(view->profile, view->column)),
                      PPU_MARKUP_MARKDOWN);
    ppu_buffer_printf(out, "</code>: **%s**<br>",
                      ppu_weight_text(top.sum, top.unit, top.is_comparison).text);
    ppu_view_write_facts(view, out, PPU_MARKUP_MARKDOWN);
    ppu_buffer_puts(out, "\n\n");
    if (top.count) {
        ppu_buffer_puts(out, "| flat | flat% | cum | cum% | function |\n|--:|--:|--:|--:|:--|\n");
    }
    for (size_t i = 0; i < PPU_MIN(top.count, ROWS); i++) {
        write_row(&top, &top.rows[i], out);
    }
    ppu_buffer_putc(out, '\n');
    return ppu_buffer_check(out, err);
}
