/* The result as a table, for a terminal or in Markdown. */
#include "render/words.h"
#include "base/text.h"
#include "compare/track.h"

#include <math.h>
#include <stdio.h>

enum { LONGEST_NAME = 160, MOST_SECTIONS_IN_MARKDOWN = 40 };

struct writer {
    struct ppu_buffer *out;
    bool is_markdown;
};

const char *ppu_trend_word(enum ppu_trend trend)
{
    return trend == PPU_SLOWER ? "slower" : trend == PPU_FASTER ? "faster" : "cannot tell";
}

struct ppu_column_list ppu_track_title(const struct ppu_track *track)
{
    struct ppu_column_list title;
    snprintf(title.text, sizeof title.text, track->variant ? "%s (%s)" : "%s%s",
             track->type ? ppu_type_name(track->type) : track->column,
             ppu_variant_name(track->variant));
    return title;
}

static struct ppu_short_text amount(double value, const char *unit)
{
    struct ppu_short_text text;
    enum ppu_dimension dimension = ppu_unit_parse(unit ? unit : "").dimension;
    if (!unit) {
        snprintf(text.text, sizeof text.text, "%.1f%%", 100 * value);
    } else if (fabs(value) < 100 &&
               fabs(value) > 0) { /* The cost of one operation has fractions. */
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

/* In percent, unless the weight before may be nothing. */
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

static void write_row(struct writer writer, const struct ppu_section *section,
                      const struct ppu_compared_function *function)
{
    const struct ppu_test *test = function ? ppu_shown_test(function) : &section->total;
    bool is_void = !function && section->basis == PPU_BASIS_SHARES;
    const char *unit = function && section->basis == PPU_BASIS_SHARES ? NULL : section->unit;
    const char *verdict = !test->fails         ? ppu_trend_word(test->trend)
                          : writer.is_markdown ? "**slower** ❌"
                                               : "slower, FAIL";
    write_cells(writer,
                (const char *[]){amount(test->sides[PPU_BEFORE].mean, unit).text,
                                 amount(test->sides[PPU_AFTER].mean, unit).text,
                                 is_void ? "" : change_text(test).text,
                                 is_void ? "time-bound" : interval_text(test, unit).text, verdict});
    if (function) {
        write_name(writer, function->name);
    }
    ppu_buffer_puts(writer.out, !function                    ? "(total)"
                                : function->shows_cumulative ? " (with callees)"
                                                             : "");
    ppu_buffer_puts(writer.out, writer.is_markdown ? " |\n" : "\n");
}

static void write_heading(struct writer writer, const struct ppu_section *section)
{
    static const char *const bases[] = {"per run", "as shares", "per operation"};
    ppu_buffer_puts(writer.out, writer.is_markdown ? "\n#### " : "");
    write_name(writer, ppu_track_title(section->track).text);
    ppu_buffer_printf(writer.out, " %s%s", bases[section->basis], section->benchmark ? " of " : "");
    if (section->benchmark) {
        write_name(writer, section->benchmark);
    }
    ppu_buffer_printf(
        writer.out, "%s%zu run(s) before and %zu after, with %.0f and %.0f samples\n%s",
        writer.is_markdown ? "\n\n" : ": ", section->runs[PPU_BEFORE], section->runs[PPU_AFTER],
        section->samples[PPU_BEFORE], section->samples[PPU_AFTER], writer.is_markdown ? "\n" : "");
    write_cells(writer, (const char *[]){"before", "after", "change", "95% interval", "verdict"});
    ppu_buffer_puts(writer.out,
                    writer.is_markdown ? "function |\n|--:|--:|--:|--:|:--|:--|\n" : "function\n");
}

static void write_remarks(struct writer writer, const struct ppu_section *section, size_t unlisted)
{
    const char *before = writer.is_markdown ? "\n" : "";
    if (unlisted) {
        ppu_buffer_printf(writer.out, "%s%zu more changed; -top or -json lists them.\n", before,
                          unlisted);
    }
    if (section->basis == PPU_BASIS_SHARES) {
        ppu_buffer_printf(writer.out, "%sThese are shares: when one rises, the others fall.\n",
                          before);
    }
    if (!section->knows_spread) {
        ppu_buffer_printf(
            writer.out,
            "%sWith one run a side, run-to-run noise is unknown, and the intervals are "
            "too narrow.\n",
            before);
    }
    if (section->record_longer > 1) {
        ppu_buffer_printf(
            writer.out,
            "%sToo few samples to be sure of smaller changes: record %.0f times longer, "
            "or as many times the runs.\n",
            before, ceil(section->record_longer));
    }
}

static void write_section(struct writer writer, const struct ppu_section *section, size_t most)
{
    write_heading(writer, section);
    write_row(writer, section, NULL);
    size_t unlisted = 0;
    for (size_t i = 0; i < section->functions.count && section->functions.items[i].is_listed; i++) {
        const struct ppu_compared_function *function = &section->functions.items[i];
        if (i < most || ppu_shown_test(function)->fails) {
            write_row(writer, section, function);
        } else {
            unlisted += ppu_shown_test(function)->trend != PPU_CANNOT_TELL;
        }
    }
    write_remarks(writer, section, unlisted);
}

/* A job that passes for lack of evidence should not read as a clean one. */
static void write_doubts(struct writer writer, const struct ppu_comparison *comparison)
{
    size_t suspects = 0;
    bool has_shares = false;
    for (size_t i = 0; i < comparison->sections.count; i++) {
        const struct ppu_section *section = &comparison->sections.items[i];
        double allowed = comparison->options->fail_over * section->total.sides[PPU_BEFORE].mean;
        has_shares |= section->basis == PPU_BASIS_SHARES;
        suspects +=
            section->basis != PPU_BASIS_SHARES && ppu_test_growth(&section->total) > allowed;
    }
    if (suspects) {
        ppu_buffer_printf(writer.out,
                          "But %zu total(s) seem to have; more or longer runs would settle it.\n",
                          suspects);
    }
    if (has_shares) {
        ppu_buffer_puts(writer.out, "But shares do not show it when everything slows alike.\n");
    }
}

static void write_verdict(struct writer writer, const struct ppu_comparison *comparison)
{
    if (comparison->options->fail_over >= 0) {
        ppu_buffer_printf(writer.out, "\n%s by more than %g%%, beyond what noise explains.\n",
                          !comparison->fails   ? "Nothing grew"
                          : writer.is_markdown ? "**Regression:** what is marked grew"
                                               : "Regression: what is marked FAIL grew",
                          100 * comparison->options->fail_over);
        if (!comparison->fails) {
            write_doubts(writer, comparison);
        }
    }
}

void ppu_comparison_write_text(const struct ppu_comparison *comparison, size_t most,
                               struct ppu_buffer *out)
{
    for (size_t i = 0; i < comparison->sections.count; i++) {
        ppu_buffer_puts(out, i ? "\n" : "");
        write_section((struct writer){out, false}, &comparison->sections.items[i], most);
    }
    write_verdict((struct writer){out, false}, comparison);
}

/* A comment on a pull request has 65,536 characters at most, so what fails comes first. */
void ppu_comparison_write_markdown(const struct ppu_comparison *comparison, size_t most,
                                   struct ppu_buffer *out)
{
    struct writer writer = {out, true};
    ppu_buffer_puts(out, "\n### ");
    write_name(writer, ppu_sources_text(&comparison->sources[PPU_AFTER]).text);
    ppu_buffer_puts(out, " against ");
    write_name(writer, ppu_sources_text(&comparison->sources[PPU_BEFORE]).text);
    ppu_buffer_putc(out, '\n');
    write_verdict(writer, comparison);
    size_t count = comparison->sections.count;
    size_t written = 0;
    for (int fails = 1; fails >= 0; fails--) {
        for (size_t i = 0; i < count && written < MOST_SECTIONS_IN_MARKDOWN; i++) {
            if (comparison->sections.items[i].fails == fails) {
                write_section(writer, &comparison->sections.items[i], most);
                written++;
            }
        }
    }
    if (count > MOST_SECTIONS_IN_MARKDOWN) {
        ppu_buffer_printf(out, "\n%zu more are not listed.\n", count - MOST_SECTIONS_IN_MARKDOWN);
    }
}
