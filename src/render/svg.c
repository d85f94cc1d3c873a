/* A flame graph without scripts, callers on top. */
#include "profile/columns.h"
#include "render/names.h"
#include "render/stacks.h"
#include "render/top.h"
#include "render/words.h"

#include <math.h>

enum { WIDTH = 1200, MARGIN = 10, HEADER_HEIGHT = 56, ROW_HEIGHT = 18, MAX_ROWS = 1000 };
enum { FONT_SIZE = 11 };
enum { LONGEST_NAME = 4096 }; /* Each box looks through its name, and shows far less. */
static const double narrowest_box = 0.3;

/* Running sums of the positive and the negative values; a box is the difference of two. */
struct position {
    double gain, loss;
};

/* Neighbours in a row that are each too thin to draw. A blank would read as their caller's own
 * weight, so they get one box together. */
struct thin_boxes {
    struct position start, end;
    size_t count;
};

struct drawing {
    const struct ppu_view *view;
    struct ppu_stacks stacks;
    struct ppu_buffer boxes;
    struct position total, now;
    struct position starts[MAX_ROWS];     /* Of the boxes that are open, by depth. */
    struct thin_boxes thin[MAX_ROWS + 1]; /* By row: those that are not drawn yet. */
    size_t row_count;
    double whole; /* What shares refer to, as in ppu_top. */
    bool is_change;
};

static void free_drawing(struct drawing *drawing)
{
    ppu_stacks_free(&drawing->stacks);
    ppu_buffer_free(&drawing->boxes);
}

static void advance(struct position *position, const struct drawing *drawing,
                    const struct ppu_stack *row)
{
    double value =
        (double)ppu_sample_values(drawing->view->profile, row->sample)[drawing->view->column];
    *(value < 0 ? &position->loss : &position->gain) += fabs(value);
}

/* One colour for a package. Not the keyed hash, since the same profile should give the same file.
 */
static unsigned package_color(struct ppu_bytes name)
{
    static const unsigned palette[] = {0xf6b26b, 0xf9cb7c, 0xf4a58a, 0xe9d985, 0xb9d99b,
                                       0x9fd3c0, 0xa6cbe8, 0xcdbbe8, 0xefb3c8, 0xe3c29f};
    name = ppu_name_without_path(name);
    uint32_t hash = 0;
    for (size_t i = 0; i < name.size && !strchr(".:_ (", name.data[i]); i++) {
        hash = hash * 31 + (uint8_t)name.data[i];
    }
    return palette[hash % PPU_COUNT(palette)];
}

static unsigned change_color(struct position size)
{
    double change = (size.gain - size.loss) / fmax(size.gain, size.loss);
    unsigned pale = (unsigned)(225 - 110 * sqrt(fabs(change))),
             strong = (unsigned)(225 + 25 * fabs(change));
    return change > 0 ? strong << 16 | pale << 8 | pale
                      : pale << 16 | (pale + 225) / 2 << 8 | strong;
}

static int64_t saturate(double value)
{
    return fabs(value) < 0x1p63 ? (int64_t)value : value < 0 ? -INT64_MAX : INT64_MAX;
}

/* The pixels that a column of this name may take. A monospace font has ASCII at 0.6 em. Other
 * characters may come from another font, where an emoji takes up to 1.4 em for its two columns. */
static double column_width(struct ppu_bytes name)
{
    for (size_t i = 0; i < name.size; i++) {
        if ((uint8_t)name.data[i] >= 0x80) {
            return 0.7 * FONT_SIZE;
        }
    }
    return 0.61 * FONT_SIZE;
}

static double x_of(const struct drawing *drawing, struct position position)
{
    double total = drawing->total.gain + drawing->total.loss;
    double scale = total > 0 ? (WIDTH - 2 * MARGIN) / total : 0;
    return MARGIN + (position.gain + position.loss) * scale;
}

static void draw_thin_boxes(struct drawing *drawing, size_t row)
{
    struct thin_boxes *thin = &drawing->thin[row];
    double x = x_of(drawing, thin->start), width = x_of(drawing, thin->end) - x;
    if (width >= narrowest_box) {
        drawing->row_count = PPU_MAX(drawing->row_count, row + 1);
        ppu_buffer_printf(
            &drawing->boxes,
            "<rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" fill=\"#d5d9e0\">"
            "<title>%zu more, too thin to draw</title></rect>\n",
            x, HEADER_HEIGHT + row * ROW_HEIGHT, width, ROW_HEIGHT - 1, thin->count);
    }
    *thin = (struct thin_boxes){0};
}

static void add_thin_box(struct drawing *drawing, size_t row, struct position start)
{
    struct thin_boxes *thin = &drawing->thin[row];
    if (x_of(drawing, start) > x_of(drawing, thin->end)) {
        draw_thin_boxes(drawing, row);
        thin->start = start;
    }
    thin->end = drawing->now;
    thin->count++;
}

static void draw_box(struct drawing *drawing, struct ppu_bytes name, size_t row,
                     struct position start)
{
    struct ppu_buffer *out = &drawing->boxes;
    struct position size = {drawing->now.gain - start.gain, drawing->now.loss - start.loss};
    double x = x_of(drawing, start), width = x_of(drawing, drawing->now) - x;
    if (width < narrowest_box) {
        add_thin_box(drawing, row, start);
        return;
    }
    name = ppu_bytes_head(name, LONGEST_NAME);
    bool is_change = drawing->is_change;
    const char *unit = ppu_column_unit(drawing->view->profile, drawing->view->column);
    size_t y = HEADER_HEIGHT + row * ROW_HEIGHT;
    drawing->row_count = PPU_MAX(drawing->row_count, row + 1);
    ppu_buffer_puts(out, "<g><title>");
    ppu_escape_shortened(out, name, 500, PPU_MARKUP_XML);
    ppu_buffer_printf(out, " (%s, %s)</title>",
                      ppu_weight_text(saturate(size.gain - size.loss), unit, is_change).text,
                      ppu_share_text(size.gain - size.loss, drawing->whole).text);
    ppu_buffer_printf(
        out, "<rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" rx=\"2\" fill=\"#%06x\"/>", x,
        y, width > 2 ? width - 0.7 : width, ROW_HEIGHT - 1,
        is_change ? change_color(size) : package_color(name));
    size_t room = (size_t)(fmax(width - 6, 0) / column_width(name));
    if (room >= 3) {
        ppu_buffer_printf(out, "<text x=\"%.1f\" y=\"%zu\">", x + 3, y + ROW_HEIGHT - 6);
        PPU_AUTO_BUFFER fitted = {0};
        ppu_name_fit(&fitted, name, room);
        out->failed |= fitted.failed;
        ppu_escape_markup(out, ppu_buffer_bytes(&fitted), PPU_MARKUP_XML);
        ppu_buffer_puts(out, "</text>");
    }
    ppu_buffer_puts(out, "</g>\n");
}

static void add_up(struct drawing *drawing)
{
    struct position base = {0};
    for (size_t i = 0; i < drawing->stacks.rows.count; i++) {
        const struct ppu_stack *row = &drawing->stacks.rows.items[i];
        advance(&drawing->total, drawing, row);
        if (ppu_sample_is_base(drawing->view->profile, row->sample)) {
            advance(&base, drawing, row);
            drawing->is_change = true;
        }
    }
    struct position whole = base.gain + base.loss > 0 ? base : drawing->total;
    drawing->whole = whole.gain + whole.loss;
    drawing->is_change |= drawing->total.loss > 0;
}

static void draw_boxes(struct drawing *drawing)
{
    const struct ppu_stacks *stacks = &drawing->stacks;
    for (size_t i = 0; i < stacks->rows.count; i++) {
        const struct ppu_stack *row = &stacks->rows.items[i];
        size_t depth = PPU_MIN(row->depth, MAX_ROWS);
        for (size_t level = row->shared; level < depth; level++) {
            drawing->starts[level] = drawing->now;
        }
        advance(&drawing->now, drawing, row);
        for (size_t level = i + 1 < stacks->rows.count ? row[1].shared : 0; level < depth;
             level++) {
            uint32_t symbol = stacks->frames.items[row->first + level];
            draw_box(drawing, stacks->symbols.table.items[symbol].name, level + 1,
                     drawing->starts[level]);
        }
    }
    draw_box(drawing, PPU_LITERAL("all"), 0, (struct position){0});
    for (size_t row = 0; row < PPU_COUNT(drawing->thin); row++) {
        draw_thin_boxes(drawing, row);
    }
}

ppu_status ppu_render_svg(const struct ppu_view *view, struct ppu_buffer *out,
                          struct ppu_error *err)
{
    PPU_AUTO(free_drawing) struct drawing drawing = {.view = view};
    PPU_TRY(ppu_stacks_collect(&drawing.stacks, view->profile, PPU_FRAMES_ARE_SYMBOLS, err));
    add_up(&drawing);
    draw_boxes(&drawing);
    PPU_TRY(ppu_buffer_check(&drawing.boxes, err));
    size_t height = HEADER_HEIGHT + drawing.row_count * ROW_HEIGHT + MARGIN;
    ppu_buffer_printf(out,
                      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
                      "viewBox=\"0 0 %d %zu\" "
                      "font-family=\"monospace\" font-size=\"%d\" fill=\"#1c1f24\">\n"
                      "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
                      "<text x=\"%d\" y=\"24\" font-family=\"sans-serif\" font-size=\"17\">",
                      WIDTH, height, WIDTH, height, FONT_SIZE, MARGIN);
    ppu_view_write_title(view, out, PPU_MARKUP_XML);
    ppu_buffer_puts(out, ": ");
    ppu_escape_markup(out, ppu_bytes_of(ppu_column_name(view->profile, view->column)),
                      PPU_MARKUP_XML);
    ppu_buffer_puts(out, drawing.is_change   ? " (red grew, blue shrank)"
                         : drawing.row_count ? ""
                                             : " (no samples)");
    ppu_buffer_printf(out,
                      "</text>\n<text x=\"%d\" y=\"43\" font-family=\"sans-serif\" "
                      "font-size=\"12\" fill=\"#5c6470\">",
                      MARGIN);
    ppu_view_write_facts(view, out, PPU_MARKUP_XML);
    ppu_buffer_puts(out, "</text>\n");
    ppu_buffer_add(out, ppu_buffer_bytes(&drawing.boxes));
    ppu_buffer_puts(out, "</svg>\n");
    return ppu_buffer_check(out, err);
}
