/* Writes the result as tables: for a terminal, in Markdown, or as JSON for the page. */
#include "render/words.h"
#include "base/text.h"
#include "compare/dataset.h"

#include <math.h>
#include <stdio.h>

enum { LONGEST_NAME = 160, MOST_TABLES_IN_MARKDOWN = 40 };

struct writer {
    struct ppu_buffer *out;
    bool is_markdown;
    bool names_packages;
    struct ppu_json_stream *rows; /* If it is set, it gets the rows instead of `out`. */
};

static struct ppu_short_text amount(double value, const char *unit)
{
    struct ppu_short_text text;
    enum ppu_dimension dimension = ppu_unit_parse(unit ? unit : "").dimension;
    if (!unit) {
        snprintf(text.text, sizeof text.text, "%.1f%%", 100 * value);
    } else if (fabs(value) < 100 && fabs(value) > 0) { /* One operation may cost a fraction. */
        snprintf(text.text, sizeof text.text, "%.3g%s", value,
                 dimension == PPU_UNIT_TIME   ? "ns"
                 : dimension == PPU_UNIT_SIZE ? "B"
                                              : "");
    } else {
        text = ppu_amount_text((int64_t)fmax(-0x1p62, fmin(round(value), 0x1p62)), unit);
    }
    return text;
}

static struct ppu_short_text change_text(const struct ppu_test *test)
{
    double before = test->sides[PPU_BEFORE].mean;
    double after = test->sides[PPU_AFTER].mean;
    struct ppu_short_text text;
    snprintf(text.text, sizeof text.text, "%s", after <= 0 ? "vanished" : "new");
    if ((before > 0) == (after > 0)) {
        snprintf(text.text, sizeof text.text, "%+.1f%%",
                 before > 0 ? 100 * (after / before - 1) : 0);
    }
    return text;
}

/* Gives the interval in percent, unless the weight before may be nothing. */
static struct ppu_short_text interval_text(const struct ppu_test *test, const char *unit)
{
    const struct ppu_change *change = &test->change;
    struct ppu_short_text text;
    if (isfinite(change->highest_ratio)) {
        snprintf(text.text, sizeof text.text, "%+.1f%% to %+.1f%%",
                 100 * (change->lowest_ratio - 1), 100 * (change->highest_ratio - 1));
    } else if (unit) {
        snprintf(text.text, sizeof text.text, "%s%s to %s%s", change->low > 0 ? "+" : "",
                 amount(change->low, unit).text, change->high > 0 ? "+" : "",
                 amount(change->high, unit).text);
    } else {
        snprintf(text.text, sizeof text.text, "%+.1f to %+.1f points", 100 * change->low,
                 100 * change->high);
    }
    return text;
}

static void write_name(struct writer writer, const char *name)
{
    if (writer.is_markdown) {
        ppu_buffer_puts(writer.out, "<code>");
        ppu_escape_shortened(writer.out, ppu_bytes_of(name), LONGEST_NAME, PPU_MARKUP_MARKDOWN);
        ppu_buffer_puts(writer.out, "</code>");
    } else {
        ppu_escape_terminal(writer.out, ppu_bytes_of(name));
    }
}

static void write_cells(struct writer writer, const char *const cells[5])
{
    static const int widths[] = {10, 10, 9, 23, -12};
    for (size_t i = 0; i < PPU_COUNT(widths); i++) {
        ppu_buffer_printf(writer.out, writer.is_markdown ? "| %*s " : "%*s  ",
                          writer.is_markdown ? 0 : widths[i], cells[i]);
    }
    ppu_buffer_puts(writer.out, writer.is_markdown ? "| " : "");
}

/* A `unit` of NULL means shares, and a `name` of NULL a total. */
static void write_row(struct writer writer, const struct ppu_test *test, const char *unit,
                      bool is_time_bound, const char *name, const char *suffix)
{
    struct ppu_short_text before = amount(test->sides[PPU_BEFORE].mean, unit);
    struct ppu_short_text after = amount(test->sides[PPU_AFTER].mean, unit);
    struct ppu_short_text change = change_text(test), interval = interval_text(test, unit);
    const char *verdict = !test->fails         ? ppu_trend_word(test->trend)
                          : writer.is_markdown ? "**slower** ❌"
                                               : "slower, FAIL";
    const char *cells[] = {before.text, after.text, is_time_bound ? "" : change.text,
                           is_time_bound ? "time-bound" : interval.text, verdict};
    if (writer.rows) {
        ppu_json_put(writer.rows,
                     json_pack("{s[sssss] so ss sb}", "cells", cells[0], cells[1], cells[2],
                               cells[3], cells[4], "name", ppu_json_cstring(name ? name : ""),
                               "suffix", suffix, "fails", test->fails));
        return;
    }
    write_cells(writer, cells);
    if (name) {
        write_name(writer, name);
    }
    ppu_buffer_printf(writer.out, "%s%s\n", suffix, writer.is_markdown ? " |" : "");
}

static void write_totals(struct writer writer, const struct ppu_table *table)
{
    static const char *const names[] = {NULL, "(B/op)", "(allocs/op)", "(wall time)"};
    static const char *const units[] = {NULL, "bytes", "count", "nanoseconds"};
    write_row(writer, &table->total, table->unit, table->basis == PPU_BASIS_SHARES, NULL,
              "(total)");
    for (enum ppu_metric metric = PPU_BYTES_PER_OP; metric < PPU_METRIC_COUNT; metric++) {
        const struct ppu_test *test = &table->other_totals[metric];
        if (test->trend || (metric == PPU_WALL_NS_PER_OP && !ppu_test_is_empty(test))) {
            write_row(writer, test, units[metric], false, NULL, names[metric]);
        }
    }
}

static void write_heading(struct writer writer, const struct ppu_table *table)
{
    static const char *const bases[] = {"per run", "as shares", "per operation"};
    ppu_buffer_puts(writer.out, writer.is_markdown ? "\n#### " : "");
    bool is_wall_time = table->benchmark && table->clock == PPU_CLOCK_WALL;
    write_name(writer, is_wall_time ? "Wall time" : ppu_dataset_title(table->dataset).text);
    ppu_buffer_printf(writer.out, " %s%s", bases[table->basis], table->benchmark ? " of " : "");
    if (table->benchmark) {
        write_name(writer, table->benchmark);
    }
    if (table->package && *table->package && writer.names_packages) {
        ppu_buffer_puts(writer.out, " in ");
        write_name(writer, table->package);
    }
    ppu_buffer_printf(writer.out, "%s%zu run(s) before and %zu after",
                      writer.is_markdown ? "\n\n" : ": ", table->runs[PPU_BEFORE],
                      table->runs[PPU_AFTER]);
    /* A harness's results can come without any profile. */
    if (table->dataset->run_counts[PPU_AFTER]) {
        ppu_buffer_printf(writer.out, ", with %.0f and %.0f samples", table->samples[PPU_BEFORE],
                          table->samples[PPU_AFTER]);
    }
    ppu_buffer_puts(writer.out, writer.is_markdown ? "\n\n" : "\n");
}

static void write_remarks(struct writer writer, const struct ppu_table *table, size_t unlisted)
{
    const char *before = writer.is_markdown ? "\n" : "";
    if (unlisted) {
        ppu_buffer_printf(writer.out, "%s%zu more changed; -top or -json lists them.\n", before,
                          unlisted);
    }
    if (table->basis == PPU_BASIS_SHARES) {
        ppu_buffer_printf(writer.out, "%sThese are shares: when one rises, the others fall.\n",
                          before);
    }
    if (table->is_sum) {
        ppu_buffer_printf(
            writer.out,
            "%sThis is the sum of %zu benchmarks, whose stacks cannot be told apart, so "
            "its functions' figures are rough.\n",
            before, table->member_count);
    }
    if (!table->knows_spread) {
        ppu_buffer_printf(
            writer.out,
            "%sWith one run a side, run-to-run noise is unknown, and the intervals are "
            "too narrow.\n",
            before);
    }
    if (table->record_longer > 1) {
        ppu_buffer_printf(
            writer.out,
            "%sToo few samples to be sure of smaller changes: record %.0f times longer, "
            "or as many times the runs.\n",
            before, ceil(table->record_longer));
    }
}

/* Returns how many functions with a verdict it left out. */
static size_t write_rows(struct writer writer, const struct ppu_table *table, size_t most)
{
    write_totals(writer, table);
    const char *unit = table->basis == PPU_BASIS_SHARES ? NULL : table->unit;
    size_t unlisted = 0;
    for (size_t i = 0; i < table->functions.count && table->functions.items[i].is_listed; i++) {
        const struct ppu_compared_function *function = &table->functions.items[i];
        if (i < most || ppu_shown_test(function)->fails) {
            write_row(writer, ppu_shown_test(function), unit, false, function->name,
                      function->shows_cumulative ? " (with callees)" : "");
        } else {
            unlisted += ppu_shown_test(function)->trend != PPU_CANNOT_TELL;
        }
    }
    return unlisted;
}

static void write_table(struct writer writer, const struct ppu_table *table, size_t most)
{
    write_heading(writer, table);
    write_cells(writer, (const char *[]){"before", "after", "change", "95% interval", "verdict"});
    ppu_buffer_puts(writer.out,
                    writer.is_markdown ? "function |\n|--:|--:|--:|--:|:--|:--|\n" : "function\n");
    write_remarks(writer, table, write_rows(writer, table, most));
}

static void write_verdict(struct writer writer, const struct ppu_comparison *comparison)
{
    PPU_AUTO_BUFFER text = {0};
    ppu_comparison_conclude(comparison, &text);
    writer.out->failed |= text.failed;
    struct ppu_bytes rest = ppu_buffer_bytes(&text);
    if (!rest.size) {
        return;
    }
    ppu_buffer_putc(writer.out, '\n');
    if (writer.is_markdown) {
        struct ppu_bytes word = ppu_bytes_cut(&rest, ' ');
        ppu_buffer_printf(writer.out, "**%.*s** ", PPU_BYTES_ARG(word));
        ppu_escape_markup(writer.out, rest, PPU_MARKUP_MARKDOWN);
    } else {
        ppu_escape_terminal(writer.out, rest);
    }
    ppu_buffer_putc(writer.out, '\n');
}

static void write_links(struct writer writer, const struct ppu_comparison *comparison)
{
    for (size_t i = 0; i < comparison->links.count; i++) {
        ppu_buffer_printf(writer.out, writer.is_markdown ? "\n<%s>\n" : "%s\n",
                          comparison->links.items[i]);
    }
}

static struct writer writer_for(const struct ppu_comparison *comparison, struct ppu_buffer *out,
                                bool is_markdown)
{
    struct writer writer = {.out = out, .is_markdown = is_markdown};
    const struct ppu_benchmarks *after = &comparison->benchmarks[PPU_AFTER];
    for (size_t i = 1; i < after->all.count; i++) {
        writer.names_packages |=
            strcmp(after->all.items[i].package, after->all.items->package) != 0;
    }
    return writer;
}

void ppu_comparison_write_text(const struct ppu_comparison *comparison, size_t most,
                               struct ppu_buffer *out)
{
    struct writer writer = writer_for(comparison, out, false);
    for (size_t i = 0; i < comparison->tables.count; i++) {
        ppu_buffer_puts(out, i ? "\n" : "");
        write_table(writer, &comparison->tables.items[i], most);
    }
    write_verdict(writer, comparison);
    write_links(writer, comparison);
}

/* Moves the text that was written into a member of the open object. */
static void put_text(struct writer writer, const char *key)
{
    struct ppu_bytes text = ppu_bytes_trim(ppu_buffer_bytes(writer.out));
    ppu_json_put(writer.rows, json_pack("{so}", key, ppu_json_string(text)));
    writer.rows->out->failed |= writer.out->failed;
    writer.out->size = 0;
}

void ppu_comparison_put_tables(const struct ppu_comparison *comparison, size_t most,
                               struct ppu_json_stream *json)
{
    PPU_AUTO_BUFFER text = {0};
    struct writer writer = writer_for(comparison, &text, false);
    writer.rows = json;
    write_verdict(writer, comparison);
    put_text(writer, "conclusion");
    ppu_json_begin(json, "tables", PPU_JSON_LINES);
    for (size_t i = 0; i < comparison->tables.count; i++) {
        const struct ppu_table *table = &comparison->tables.items[i];
        ppu_json_begin(json, NULL, PPU_JSON_MEMBERS);
        write_heading(writer, table);
        put_text(writer, "heading");
        ppu_json_begin(json, "rows", PPU_JSON_ITEMS);
        size_t unlisted = write_rows(writer, table, most);
        ppu_json_end(json);
        write_remarks(writer, table, unlisted);
        put_text(writer, "remarks");
        ppu_json_end(json);
    }
    ppu_json_end(json);
}

/* A comment on a pull request has 65,536 characters at most, so what fails comes first. */
void ppu_comparison_write_markdown(const struct ppu_comparison *comparison, size_t most,
                                   struct ppu_buffer *out)
{
    struct writer writer = writer_for(comparison, out, true);
    ppu_buffer_puts(out, "\n### ");
    write_name(writer, ppu_side_title(comparison, PPU_AFTER).text);
    ppu_buffer_puts(out, " against ");
    write_name(writer, ppu_side_title(comparison, PPU_BEFORE).text);
    ppu_buffer_putc(out, '\n');
    write_verdict(writer, comparison);
    write_links(writer, comparison);
    size_t count = comparison->tables.count;
    size_t written = 0;
    for (int urgency = 2; urgency >= 0; urgency--) {
        for (size_t i = 0; i < count && written < MOST_TABLES_IN_MARKDOWN; i++) {
            const struct ppu_table *table = &comparison->tables.items[i];
            if ((table->fails ? 2 : table->obstacle != PPU_OBSTACLE_NONE) == urgency) {
                write_table(writer, table, most);
                written++;
            }
        }
    }
    if (count > MOST_TABLES_IN_MARKDOWN) {
        ppu_buffer_printf(out, "\n%zu more are not listed.\n", count - MOST_TABLES_IN_MARKDOWN);
    }
}
