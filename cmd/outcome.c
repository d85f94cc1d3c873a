/* The result of a run: links, or the JSON object of docs/batches.md. */
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "cli.h"
#include "profile/type.h"

#include <unistd.h>

enum { FLUSH_AT = 64 * 1024, MOST_TABS = 8 };

static json_t *text_or_null(const char *text)
{
    return ppu_json_cstring(text && *text ? text : NULL);
}

void outcome_put_sources(const struct ppu_source_names *sources, struct ppu_json_stream *json)
{
    ppu_json_begin(json, "sources", PPU_JSON_ITEMS);
    for (size_t i = 0; i < sources->count; i++) {
        ppu_json_put(json, ppu_json_cstring(sources->items[i]));
    }
    ppu_json_end(json);
}

static void put_upload(const struct ppu_upload *upload, struct ppu_json_stream *json)
{
    static const char *const states[] = {"not_sent", "uploaded", "already_uploaded", "failed",
                                         "in_doubt", "dry_run",  "local_only"};
    const struct ppu_pairs *labels = &upload->deployment->labels;
    ppu_json_begin(json, NULL, PPU_JSON_MEMBERS);
    outcome_put_sources(&upload->sources, json);
    ppu_json_put(
        json,
        json_pack("{ss so so so ss so ss so so sI sI sI}", "status", states[upload->state],
                  "service", ppu_json_cstring(upload->deployment->service), "version",
                  ppu_json_cstring(ppu_pairs_get(labels, "version")), "labels",
                  ppu_pairs_json(labels), "type", ppu_type_name(upload->series.type), "name",
                  text_or_null(upload->name), "time", ppu_time_text_micros(upload->time_nanos).text,
                  "link", ppu_json_cstring(upload->link), "error",
                  ppu_json_cstring(upload->problem), "time_nanos", (json_int_t)upload->time_nanos,
                  "size", (json_int_t)upload->size, "attempts", (json_int_t)upload->attempts));
    ppu_json_end(json);
}

void outcome_end_json(const struct ppu_report *report, const struct ppu_error *err,
                      struct ppu_json_stream *json)
{
    ppu_json_begin(json, "skipped", PPU_JSON_LINES);
    for (size_t i = 0; i < report->source_log.skipped.count; i++) {
        const struct ppu_skipped *skipped = &report->source_log.skipped.items[i];
        ppu_json_put(json,
                     json_pack("{so so sb}", "source", ppu_json_cstring(skipped->source), "reason",
                               ppu_json_cstring(skipped->reason), "is_error", skipped->is_error));
    }
    ppu_json_end(json);
    ppu_json_begin(json, "warnings", PPU_JSON_LINES);
    for (size_t i = 0; i < report->warnings.count; i++) {
        ppu_json_put(json,
                     json_pack("{ss so}", "code", ppu_flaw_code(report->warnings.items[i].flaw),
                               "message", ppu_json_cstring(report->warnings.items[i].text)));
    }
    ppu_json_end(json);
    bool is_ok = !err && !report->has_not_passed && !ppu_report_is_partial(report);
    ppu_json_put(json, json_pack("{so so sb}", "error", ppu_json_cstring(err ? err->message : NULL),
                                 "hint", text_or_null(err ? err->hint : NULL), "ok", is_ok));
    ppu_json_end(json);
    ppu_buffer_putc(json->out, '\n');
}

static ppu_status flush(int fd, struct ppu_buffer *text, struct ppu_error *err)
{
    PPU_TRY(ppu_buffer_check(text, err));
    ppu_status status = fd == STDOUT_FILENO ? console_print(text, err)
                                            : ppu_fd_write(fd, ppu_buffer_bytes(text), err);
    text->size = 0;
    return status;
}

static ppu_status print_json(int fd, const struct ppu_report *report,
                             const struct ppu_error *failure, struct ppu_error *err)
{
    PPU_AUTO_BUFFER text = {0};
    struct ppu_json_stream json = {.out = &text};
    ppu_json_begin(&json, NULL, PPU_JSON_MEMBERS);
    ppu_json_put(&json, json_pack("{so so}", "project", ppu_json_cstring(report->project),
                                  "version", ppu_json_cstring(report->version)));
    ppu_json_begin(&json, "uploads", PPU_JSON_LINES);
    for (size_t i = 0; i < report->uploads.count; i++) {
        put_upload(&report->uploads.items[i], &json);
        if (text.size >= FLUSH_AT) {
            PPU_TRY(flush(fd, &text, err));
        }
    }
    ppu_json_end(&json);
    outcome_end_json(report, failure, &json);
    return flush(fd, &text, err);
}

static ppu_status print_links(int fd, const struct ppu_report *report, struct ppu_error *err)
{
    PPU_AUTO_BUFFER text = {0};
    for (size_t i = 0; i < report->uploads.links.count; i++) {
        ppu_buffer_printf(&text, "%s\n", report->uploads.links.items[i]);
    }
    return flush(fd, &text, err);
}

void browser_open(const struct cli *cli, const char *link)
{
    const char *candidates[] = {ppu_env("BROWSER"), "xdg-open", "sensible-browser", "wslview"};
    for (size_t i = 0; i < PPU_COUNT(candidates); i++) {
        /* A browser outlives us, and must not hold a CI step's pipes open. */
        struct ppu_command command = {.argv = (const char *[]){candidates[i], link, NULL},
                                      .env = cli->own_variables,
                                      .stdin_fd = PPU_STREAM_NULL,
                                      .stdout_fd = PPU_STREAM_NULL,
                                      .stderr_fd = PPU_STREAM_NULL,
                                      .own_group = true};
        struct ppu_error ignored;
        pid_t pid;
        if (candidates[i] && ppu_process_start(&command, &pid, &ignored) == PPU_OK) {
            return;
        }
    }
    ppu_warn(&cli->observer.notes, "-open found no browser; set BROWSER, or install xdg-utils");
}

void browser_open_file(const struct cli *cli, const char *path)
{
    PPU_AUTO_BUFFER link = {0};
    ppu_path_add_link(&link, path);
    browser_open(cli, ppu_buffer_text(&link));
}

int outcome_tell(const struct cli *cli, int fd, ppu_status status, const struct ppu_error *err)
{
    const struct ppu_report *report = &cli->report;
    struct ppu_error printing;
    ppu_status printed = cli->settings.output.json
                             ? print_json(fd, report, status == PPU_OK ? NULL : err, &printing)
                         : status == PPU_OK ? print_links(fd, report, &printing)
                                            : PPU_OK;
    if (status == PPU_OK && printed != PPU_OK) {
        ppu_error_hint(&printing,
                       "the profiles were delivered; only the result could not be printed");
        return console_fail(cli, &printing);
    }
    bool opens =
        cli->settings.output.open && status == PPU_OK && !cli->settings.stages.deliver.dry_run;
    for (size_t i = 0; opens && i < report->uploads.links.count && i < MOST_TABS; i++) {
        browser_open(cli, report->uploads.links.items[i]);
    }
    return console_conclude(cli, status, err);
}
