#include "base/text.h"
#include "cli.h"
#include "profile/health.h"
#include "profile/pack.h"
#include "render/top.h"

#include <math.h>

enum { USUAL_TOP = 10 };

struct facts {
    const struct ppu_finished *finished;
    struct ppu_health health;
    struct ppu_naming naming;
    size_t upload_size;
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

static void explain_type(const struct cli *cli, const struct ppu_finished *finished,
                         struct ppu_buffer *why)
{
    const struct ppu_profile *profile = finished->profile;
    if (cli->settings.stages.type) {
        ppu_buffer_puts(why, "given by -type");
    } else if (finished->guess.reason == PPU_GUESS_COLUMN) {
        size_t column = finished->guess.column < profile->column_count ? finished->guess.column
                                                                       : finished->column;
        ppu_buffer_printf(why, "from the column %s", ppu_column_name(profile, column));
    } else if (finished->guess.reason == PPU_GUESS_RECORDED) {
        ppu_buffer_puts(why, "as it was saved");
    } else if (finished->guess.reason == PPU_GUESS_PERIOD) {
        ppu_buffer_printf(why, "from the period type %s",
                          ppu_profile_text(profile, profile->period_type.name));
    } else {
        ppu_buffer_puts(why, finished->guess.reason == PPU_GUESS_FORMAT ? "the format says so"
                             : finished->guess.reason == PPU_GUESS_ASSUMED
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

static json_t *named_share(double unnamed)
{
    return json_real(round((1 - unnamed) * 1e4) / 1e4);
}

static void write_json(struct facts *facts, size_t most, struct ppu_buffer *out)
{
    const struct ppu_finished *finished = facts->finished;
    const struct ppu_profile *profile = finished->profile;
    struct ppu_json_stream json = {.out = out};
    ppu_json_begin(&json, NULL, PPU_JSON_MEMBERS);
    outcome_put_sources(&finished->sources, &json);
    ppu_json_put(
        &json,
        json_pack("{ss ss? so ss? sI sI so so sI}", "format", finished->format, "type",
                  finished->series.type ? ppu_type_name(finished->series.type) : NULL,
                  "type_reason", ppu_json_string(ppu_buffer_bytes(&facts->why)), "time",
                  profile->time_nanos ? ppu_time_text_micros(profile->time_nanos).text : NULL,
                  "duration_nanos", (json_int_t)profile->duration_nanos, "samples",
                  (json_int_t)facts->health.samples, "symbolized",
                  named_share(facts->naming.unnamed_frames), "symbolized_self",
                  named_share(facts->naming.unnamed_leaves), "upload_size",
                  (json_int_t)facts->upload_size));
    ppu_json_begin(&json, "columns", PPU_JSON_ITEMS);
    for (size_t i = 0; i < profile->column_count; i++) {
        ppu_json_put(&json,
                     json_pack("{so so sI}", "name", ppu_json_cstring(ppu_column_name(profile, i)),
                               "unit", ppu_json_cstring(ppu_column_unit(profile, i)), "total",
                               (json_int_t)total_of(profile, i)));
    }
    ppu_json_end(&json);
    ppu_json_put(&json, json_pack("{so}", "top_column",
                                  ppu_json_cstring(ppu_column_name(profile, finished->column))));
    ppu_top_put_json(&facts->top, most, "top_flat", &json);
    ppu_top_sort(&facts->top, PPU_TOP_BY_CUMULATIVE);
    ppu_top_put_json(&facts->top, most, "top_cum", &json);
    ppu_json_end(&json);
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
    const struct ppu_finished *finished = facts->finished;
    const struct ppu_profile *profile = finished->profile;
    add_escaped(out, "", ppu_sources_text(&finished->sources).text, "\n");
    ppu_buffer_printf(out, "  format       %s\n  type         %s%s%s", finished->format,
                      finished->series.type ? ppu_type_name(finished->series.type) : "unknown",
                      finished->series.variant ? ", " : "",
                      ppu_variant_name(finished->series.variant));
    add_escaped(out, " (", ppu_buffer_text(&facts->why),
                finished->gives_allocations ? "), and then HEAP_ALLOC\n" : ")\n");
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
    ppu_buffer_printf(
        out,
        "  time         %s\n  duration     %s\n  stacks       %zu distinct\n  symbolized   "
        "%.1f%% of the frames, %.1f%% of the self weight\n  upload size  %s\n",
        profile->time_nanos ? ppu_time_text(profile->time_nanos).text : "none",
        profile->duration_nanos ? ppu_amount_text(profile->duration_nanos, "ns").text : "none",
        facts->health.samples, 100 * (1 - facts->naming.unnamed_frames),
        100 * (1 - facts->naming.unnamed_leaves),
        ppu_amount_text((int64_t)facts->upload_size, "bytes").text);
    for (int cumulative = 0; cumulative < 2 && facts->top.count; cumulative++) {
        ppu_top_sort(&facts->top, cumulative ? PPU_TOP_BY_CUMULATIVE : PPU_TOP_BY_FLAT);
        ppu_buffer_printf(out, "\n%s by %s",
                          facts->top.is_comparison || facts->health.negative_samples
                              ? "Largest changes"
                              : "Top functions",
                          cumulative ? "cumulative" : "flat");
        add_escaped(out, " ", ppu_column_name(profile, finished->column), ":\n");
        ppu_top_write_table(&facts->top, most, out);
    }
}

static ppu_status describe(void *context, struct ppu_finished *finished,
                           const struct ppu_notes *notes, struct ppu_error *err)
{
    (void)notes;
    const struct cli *cli = ((const struct listing *)context)->cli;
    PPU_AUTO(drop_facts) struct facts facts = {.finished = finished};
    PPU_AUTO_BUFFER packed = {0};
    PPU_TRY(ppu_profile_pack(finished->profile, finished->jobs, &packed, err));
    facts.health = ppu_profile_health(finished->profile);
    PPU_TRY(ppu_profile_naming(finished->profile, finished->column, &facts.naming, err));
    PPU_TRY(ppu_top_compute(finished->profile, finished->column, &facts.top, err));
    facts.upload_size = packed.size;
    explain_type(cli, finished, &facts.why);
    (cli->settings.output.json ? write_json : write_text)(
        &facts, cli->settings.output.top ? cli->settings.output.top : USUAL_TOP,
        &finished->product);
    PPU_TRY(ppu_buffer_check(&facts.why, err));
    return ppu_buffer_check(&finished->product, err);
}

static ppu_status collect(void *context, struct ppu_finished *finished, struct ppu_error *err)
{
    struct listing *listing = context;
    if (!PPU_RESERVE(listing->descriptions, 1)) {
        return ppu_out_of_memory(err);
    }
    size_t position = listing->descriptions.count++;
    listing->descriptions.items[position] =
        (struct description){finished->order, position, ppu_buffer_take(&finished->product)};
    return PPU_OK;
}

static int compare_descriptions(const void *left, const void *right)
{
    const struct description *a = left;
    const struct description *b = right;
    return a->order != b->order ? (a->order < b->order ? -1 : 1)
                                : (a->position < b->position ? -1 : 1);
}

static void join_descriptions(struct listing *listing, struct ppu_json_stream *json)
{
    PPU_SORT(listing->descriptions, compare_descriptions);
    for (size_t i = 0; i < listing->descriptions.count; i++) {
        struct ppu_buffer *text = &listing->descriptions.items[i].text;
        if (listing->cli->settings.output.json) {
            ppu_json_put_written(json, ppu_buffer_bytes(text));
        } else {
            ppu_buffer_puts(json->out, i ? "\n" : "");
            ppu_buffer_add(json->out, ppu_buffer_bytes(text));
        }
        ppu_buffer_free(text);
    }
    free(listing->descriptions.items);
}

int command_info(struct cli *cli)
{
    const struct ppu_stage_options *options = &cli->settings.stages;
    struct ppu_prepare_job job = ppu_named_job(options);
    struct listing listing = {.cli = cli};
    struct ppu_consumer consumer = {.context = &listing, .process = describe, .commit = collect};
    struct ppu_report *report = &cli->report;
    struct ppu_error err;
    ppu_status status = cli_need_sources(cli, &err);
    status = status == PPU_OK ? ppu_prepare(&options->prepare, &job, &consumer, &report->observer,
                                            &report->source_log, &err)
                              : status;
    status = status == PPU_OK ? ppu_report_check_strictly(report, options->strict, &err) : status;
    PPU_AUTO_BUFFER text = {0};
    struct ppu_json_stream json = {.out = &text};
    if (cli->settings.output.json) {
        ppu_json_begin(&json, NULL, PPU_JSON_MEMBERS);
        ppu_json_begin(&json, "profiles", PPU_JSON_LINES);
    }
    join_descriptions(&listing, &json);
    if (cli->settings.output.json) {
        ppu_json_end(&json);
        outcome_end_json(report, status == PPU_OK ? NULL : &err, &json);
    }
    struct ppu_error printing;
    if (console_print(&text, &printing) != PPU_OK && status == PPU_OK) {
        return console_fail(cli, &printing);
    }
    return console_conclude(cli, status, &err);
}
