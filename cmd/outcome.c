/* The result of a run: links, or the JSON object of docs/batches.md. */
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "cli.h"
#include "profile/type.h"

#include <unistd.h>

enum { FLUSH_AT = 64 * 1024, MOST_TABS = 8 };

void json_add_text(struct ppu_buffer *out, const char *key, const char *text)
{
    ppu_buffer_printf(out, "\"%s\":", key);
    if (text) {
        ppu_escape_json(out, ppu_bytes_of(text));
    } else {
        ppu_buffer_puts(out, "null");
    }
    ppu_buffer_putc(out, ',');
}

void json_add_sources(struct ppu_buffer *out, const struct ppu_source_names *sources)
{
    ppu_buffer_puts(out, "\"sources\":[");
    for (size_t i = 0; i < sources->count; i++) {
        ppu_buffer_puts(out, i ? "," : "");
        ppu_escape_json(out, ppu_bytes_of(sources->items[i]));
    }
    ppu_buffer_puts(out, "],");
}

static void add_upload(const struct ppu_upload *upload, struct ppu_buffer *out)
{
    static const char *const states[] = {"not_sent", "uploaded", "already_uploaded", "failed",
                                         "in_doubt", "dry_run",  "local_only"};
    ppu_buffer_putc(out, '{');
    json_add_sources(out, &upload->sources);
    json_add_text(out, "status", states[upload->state]);
    json_add_text(out, "service", upload->deployment->service);
    const struct ppu_pairs *labels = &upload->deployment->labels;
    json_add_text(out, "version", ppu_pairs_get(labels, "version"));
    ppu_buffer_puts(out, "\"labels\":{");
    for (size_t i = 0; i < labels->count; i++) {
        ppu_buffer_puts(out, i ? "," : "");
        ppu_escape_json(out, ppu_bytes_of(labels->items[i].name));
        ppu_buffer_putc(out, ':');
        ppu_escape_json(out, ppu_bytes_of(labels->items[i].value));
    }
    ppu_buffer_puts(out, "},");
    json_add_text(out, "type", ppu_type_name(upload->series.type));
    json_add_text(out, "name", upload->name && *upload->name ? upload->name : NULL);
    json_add_text(out, "time", ppu_time_text_micros(upload->time_nanos).text);
    json_add_text(out, "link", upload->link);
    json_add_text(out, "error", upload->problem);
    ppu_buffer_printf(out, "\"time_nanos\":%lld,\"size\":%zu,\"attempts\":%u}",
                      (long long)upload->time_nanos, upload->size, upload->attempts);
}

void outcome_add_json_tail(const struct ppu_report *report, const struct ppu_error *err,
                           struct ppu_buffer *out)
{
    ppu_buffer_puts(out, "\"skipped\":[");
    for (size_t i = 0; i < report->intake.skipped.count; i++) {
        ppu_buffer_puts(out, i ? ",\n{" : "\n{");
        json_add_text(out, "source", report->intake.skipped.items[i].source);
        json_add_text(out, "reason", report->intake.skipped.items[i].reason);
        ppu_buffer_printf(out, "\"is_error\":%s}",
                          report->intake.skipped.items[i].is_error ? "true" : "false");
    }
    ppu_buffer_puts(out, "],\"warnings\":[");
    for (size_t i = 0; i < report->warnings.count; i++) {
        ppu_buffer_puts(out, i ? ",\n{" : "\n{");
        json_add_text(out, "code", ppu_flaw_code(report->warnings.items[i].flaw));
        ppu_buffer_puts(out, "\"message\":");
        ppu_escape_json(out, ppu_bytes_of(report->warnings.items[i].text));
        ppu_buffer_putc(out, '}');
    }
    ppu_buffer_puts(out, "],");
    json_add_text(out, "error", err ? err->message : NULL);
    json_add_text(out, "hint", err && *err->hint ? err->hint : NULL);
    ppu_buffer_printf(out, "\"ok\":%s}\n",
                      err || report->has_regression || ppu_report_is_partial(report) ? "false"
                                                                                     : "true");
}

static ppu_status flush(int fd, struct ppu_buffer *text, struct ppu_error *err)
{
    PPU_TRY(ppu_buffer_check(text, err));
    PPU_TRY(fd == STDOUT_FILENO ? console_print(text, err)
                                : ppu_fd_write(fd, ppu_buffer_bytes(text), err));
    text->size = 0;
    return PPU_OK;
}

static ppu_status print_json(int fd, const struct ppu_report *report,
                             const struct ppu_error *failure, struct ppu_error *err)
{
    PPU_AUTO_BUFFER text = {0};
    ppu_buffer_putc(&text, '{');
    json_add_text(&text, "project", report->project);
    json_add_text(&text, "version", report->version);
    ppu_buffer_puts(&text, "\"uploads\":[");
    for (size_t i = 0; i < report->uploads.count; i++) {
        ppu_buffer_puts(&text, i ? ",\n" : "\n");
        add_upload(&report->uploads.items[i], &text);
        PPU_TRY(text.size >= FLUSH_AT ? flush(fd, &text, err) : PPU_OK);
    }
    ppu_buffer_puts(&text, "],");
    outcome_add_json_tail(report, failure, &text);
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
