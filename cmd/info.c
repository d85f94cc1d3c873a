#include "base/text.h"
#include "cli.h"
#include "pipeline/prepare.h"
#include "profile/health.h"
#include "profile/pack.h"
#include "render/top.h"

enum { USUAL_TOP = 10 };

struct facts {
    const struct ppu_result *result;
    struct ppu_health health;
    size_t upload_size;
    bool also_heap_alloc;
    struct ppu_buffer why;
    struct ppu_top top;
};

/* Descriptions are printed in the order of the inputs, which is not that of their commits. */
struct description {
    size_t order;
    size_t position;
    struct ppu_buffer text;
};

struct listing {
    const struct cli *cli;
    PPU_ARRAY(struct description) descriptions;
};

static void drop_facts(struct facts *facts)
{
    ppu_buffer_free(&facts->why);
    ppu_top_free(&facts->top);
}

static void explain_type(const struct cli *cli, const struct ppu_result *result,
                         struct ppu_buffer *why)
{
    const struct ppu_profile *profile = result->profile;
    if (cli->options.type) {
        ppu_buffer_puts(why, "given by -type");
    } else if (result->guess.reason == PPU_GUESS_COLUMN) {
        size_t column =
            result->guess.column < profile->column_count ? result->guess.column : result->column;
        ppu_buffer_printf(why, "from the column %s", ppu_column_name(profile, column));
    } else if (result->guess.reason == PPU_GUESS_PERIOD) {
        ppu_buffer_printf(why, "from the period type %s",
                          ppu_profile_text(profile, profile->period_type.name));
    } else {
        ppu_buffer_puts(why, result->guess.reason == PPU_GUESS_FORMAT ? "the format says so"
                             : result->guess.reason == PPU_GUESS_ASSUMED
                                 ? "assumed for a lone samples column"
                                 : "no column names a type; an upload needs -type");
    }
}

static int64_t total_of(const struct ppu_profile *profile, size_t column)
{
    int64_t total = 0;
    ppu_column_total(profile, column, &total);
    return total;
}

static void write_json(struct facts *facts, size_t most, struct ppu_buffer *out)
{
    const struct ppu_result *result = facts->result;
    const struct ppu_profile *profile = result->profile;
    ppu_buffer_putc(out, '{');
    json_add_sources(out, &result->sources);
    json_add_text(out, "format", result->format);
    json_add_text(out, "type", result->type ? ppu_type_name(result->type) : NULL);
    json_add_text(out, "type_reason", ppu_buffer_text(&facts->why));
    json_add_text(out, "time",
                  profile->time_nanos ? ppu_time_text_micros(profile->time_nanos).text : NULL);
    ppu_buffer_printf(out,
                      "\"duration_nanos\":%lld,\"samples\":%zu,\"symbolized\":%.4f,\"upload_size\":"
                      "%zu,\"columns\":[",
                      (long long)profile->duration_nanos, facts->health.samples,
                      1 - facts->health.bare_share, facts->upload_size);
    for (size_t i = 0; i < profile->column_count; i++) {
        ppu_buffer_puts(out, i ? ",{" : "{");
        json_add_text(out, "name", ppu_column_name(profile, i));
        json_add_text(out, "unit", ppu_column_unit(profile, i));
        ppu_buffer_printf(out, "\"total\":%lld}", (long long)total_of(profile, i));
    }
    ppu_buffer_puts(out, "],");
    json_add_text(out, "top_column", ppu_column_name(profile, result->column));
    ppu_buffer_puts(out, "\"top_flat\":");
    ppu_top_write_json(&facts->top, most, out);
    ppu_top_sort(&facts->top, PPU_TOP_BY_CUMULATIVE);
    ppu_buffer_puts(out, ",\"top_cum\":");
    ppu_top_write_json(&facts->top, most, out);
    ppu_buffer_putc(out, '}');
}

static void add_escaped(struct ppu_buffer *out, const char *before, const char *text,
                        const char *after)
{
    ppu_buffer_puts(out, before);
    ppu_escape_terminal(out, ppu_bytes_of(text));
    ppu_buffer_puts(out, after);
}

static void write_text(struct facts *facts, size_t most, struct ppu_buffer *out)
{
    const struct ppu_result *result = facts->result;
    const struct ppu_profile *profile = result->profile;
    add_escaped(out, "", ppu_sources_text(&result->sources).text, "\n");
    ppu_buffer_printf(out, "  format       %s\n  type         %s%s%s", result->format,
                      result->type ? ppu_type_name(result->type) : "unknown",
                      result->variant ? ", " : "", ppu_variant_name(result->variant));
    add_escaped(out, " (", ppu_buffer_text(&facts->why),
                facts->also_heap_alloc ? "), and then HEAP_ALLOC\n" : ")\n");
    for (size_t i = 0; i < profile->column_count; i++) {
        add_escaped(out, i ? "               " : "  columns      ", ppu_column_name(profile, i),
                    "/");
        add_escaped(out, "", ppu_column_unit(profile, i), "");
        ppu_buffer_printf(out, "  %lld", (long long)total_of(profile, i));
        enum ppu_dimension dimension = ppu_unit_parse(ppu_column_unit(profile, i)).dimension;
        if (dimension == PPU_UNIT_TIME || dimension == PPU_UNIT_SIZE) {
            ppu_buffer_printf(
                out, " (%s)",
                ppu_amount_text(total_of(profile, i), ppu_column_unit(profile, i)).text);
        }
        ppu_buffer_putc(out, '\n');
    }
    ppu_buffer_printf(out,
                      "  time         %s\n  duration     %s\n  samples      %zu\n  symbolized   "
                      "%.1f%%\n  upload size  %s\n",
                      profile->time_nanos ? ppu_time_text(profile->time_nanos).text : "none",
                      profile->duration_nanos ? ppu_amount_text(profile->duration_nanos, "ns").text
                                              : "none",
                      facts->health.samples, 100 * (1 - facts->health.bare_share),
                      ppu_amount_text((int64_t)facts->upload_size, "bytes").text);
    for (int cumulative = 0; cumulative < 2 && facts->top.count; cumulative++) {
        ppu_top_sort(&facts->top, cumulative ? PPU_TOP_BY_CUMULATIVE : PPU_TOP_BY_FLAT);
        ppu_buffer_printf(out, "\n%s by %s",
                          facts->top.is_comparison || facts->health.negative_samples
                              ? "Largest changes"
                              : "Top functions",
                          cumulative ? "cumulative" : "flat");
        add_escaped(out, " ", ppu_column_name(profile, result->column), ":\n");
        ppu_top_write_table(&facts->top, most, out);
    }
}

static ppu_status describe(void *context, struct ppu_result *result, const struct ppu_notes *notes,
                           struct ppu_error *err)
{
    (void)notes;
    const struct cli *cli = ((const struct listing *)context)->cli;
    PPU_AUTO(drop_facts) struct facts facts = {.result = result};
    PPU_AUTO_BUFFER packed = {0};
    PPU_TRY(ppu_profile_pack(result->profile, &packed, err));
    PPU_TRY(ppu_profile_health(result->profile, result->column, &facts.health, err));
    PPU_TRY(ppu_top_compute(result->profile, result->column, &facts.top, err));
    facts.upload_size = packed.size;
    facts.also_heap_alloc =
        !cli->options.type && result->type == PPU_TYPE_HEAP &&
        ppu_column_is_alloc(result->profile, ppu_column_default(result->profile, PPU_NO_COLUMN));
    explain_type(cli, result, &facts.why);
    (cli->json ? write_json : write_text)(&facts, cli->top ? cli->top : USUAL_TOP,
                                          &result->product);
    PPU_TRY(ppu_buffer_check(&facts.why, err));
    return ppu_buffer_check(&result->product, err);
}

static ppu_status collect(void *context, struct ppu_result *result, struct ppu_error *err)
{
    struct listing *listing = context;
    if (!PPU_RESERVE(listing->descriptions, 1)) {
        return ppu_out_of_memory(err);
    }
    size_t position = listing->descriptions.count++;
    listing->descriptions.items[position] =
        (struct description){result->order, position, ppu_buffer_take(&result->product)};
    return PPU_OK;
}

static int compare_descriptions(const void *left, const void *right)
{
    const struct description *a = left;
    const struct description *b = right;
    return a->order != b->order ? (a->order < b->order ? -1 : 1)
                                : (a->position < b->position ? -1 : 1);
}

static void join_descriptions(struct listing *listing, struct ppu_buffer *out)
{
    if (listing->descriptions.count) {
        qsort(listing->descriptions.items, listing->descriptions.count, sizeof(struct description),
              compare_descriptions);
    }
    for (size_t i = 0; i < listing->descriptions.count; i++) {
        ppu_buffer_puts(out, !i ? "" : listing->cli->json ? ",\n" : "\n");
        ppu_buffer_add(out, ppu_buffer_bytes(&listing->descriptions.items[i].text));
        ppu_buffer_free(&listing->descriptions.items[i].text);
    }
    free(listing->descriptions.items);
}

int command_info(struct cli *cli)
{
    struct ppu_options options = cli->options;
    options.merge = options.base.count || options.diff_base.count || options.aggregate;
    struct listing listing = {.cli = cli};
    struct ppu_consumer consumer = {
        .context = &listing, .accepts_unknown_type = true, .process = describe, .commit = collect};
    PPU_AUTO(ppu_report_free) struct ppu_report report = {0};
    struct ppu_error err;
    ppu_status status = cli_need_sources(cli, &err);
    status =
        status == PPU_OK ? ppu_prepare(&options, &consumer, &cli->observer, &report, &err) : status;
    PPU_AUTO_BUFFER text = {0};
    ppu_buffer_puts(&text, cli->json ? "{\"profiles\":[\n" : "");
    join_descriptions(&listing, &text);
    if (cli->json) {
        ppu_buffer_puts(&text, "],");
        outcome_add_json_tail(&report, status == PPU_OK ? NULL : &err, &text);
    }
    struct ppu_error printing;
    if (console_print(&text, &printing) != PPU_OK && status == PPU_OK) {
        return console_fail(cli, &printing);
    }
    return console_conclude(cli, status, &report, &err);
}
