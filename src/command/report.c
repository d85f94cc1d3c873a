/* A report stands between the work and the caller's observer, and keeps each warning about the data
 * on its way, for -strict, -json and -summary. */
#include "command/report.h"

#include "base/file.h"
#include "render/words.h"

#include <fcntl.h>

enum { MOST_WARNINGS_KEPT = 1000, MOST_WARNINGS_IN_SUMMARY = 20 };

const char *ppu_report_keep(struct ppu_report *report, const char *text)
{
    pthread_mutex_lock(&report->lock);
    const char *copy = ppu_arena_copy(&report->texts, ppu_bytes_of(text));
    pthread_mutex_unlock(&report->lock);
    return copy;
}

static void collect(void *context, const struct ppu_note *note)
{
    struct ppu_report *report = context;
    if (note->flaw) {
        pthread_mutex_lock(&report->lock);
        if (report->warning_count++ < MOST_WARNINGS_KEPT) {
            const char *text = ppu_arena_copy(&report->texts, ppu_bytes_of(note->text));
            report->lost_a_warning |=
                !text || !PPU_PUSH(report->warnings, (struct ppu_warning){note->flaw, text});
        }
        pthread_mutex_unlock(&report->lock);
    }
    report->outer->notes.emit(report->outer->notes.context, note);
}

static void pass_progress_on(void *context, enum ppu_phase phase, size_t done, size_t total)
{
    ppu_observer_progress(((struct ppu_report *)context)->outer, phase, done, total);
}

void ppu_report_init(struct ppu_report *report, const struct ppu_observer *outer)
{
    *report = (struct ppu_report){.observer = {{collect, report}, pass_progress_on, outer->cancel},
                                  .outer = outer,
                                  .lock = PTHREAD_MUTEX_INITIALIZER};
}

void ppu_report_free(struct ppu_report *report)
{
    ppu_source_log_free(&report->source_log);
    ppu_uploads_free(&report->uploads);
    free(report->warnings.items);
    ppu_arena_free(&report->texts);
}

bool ppu_report_is_partial(const struct ppu_report *report)
{
    return report->source_log.error_count ||
           ppu_uploads_count(&report->uploads, PPU_UPLOAD_FAILED) ||
           ppu_uploads_count(&report->uploads, PPU_UPLOAD_IN_DOUBT);
}

ppu_status ppu_report_check_strictly(const struct ppu_report *report, bool strict,
                                     struct ppu_error *err)
{
    if (report->lost_a_warning) {
        return ppu_out_of_memory(err);
    }
    return strict && report->warning_count
               ? ppu_fail(err, PPU_FAILED, "mend what they name, or leave out -strict",
                          "-strict stops at %zu warning(s) about the data", report->warning_count)
               : PPU_OK;
}

void ppu_report_add_warnings(const struct ppu_report *report, struct ppu_buffer *out)
{
    size_t shown = PPU_MIN(report->warnings.count, (size_t)MOST_WARNINGS_IN_SUMMARY);
    ppu_buffer_puts(out, shown ? "\n### Warnings\n\n" : "");
    for (size_t i = 0; i < shown; i++) {
        ppu_buffer_printf(out, "- `%s`: ", ppu_flaw_code(report->warnings.items[i].flaw));
        ppu_escape_markup(out, ppu_bytes_of(report->warnings.items[i].text), PPU_MARKUP_MARKDOWN);
        ppu_buffer_putc(out, '\n');
    }
    if (shown < report->warning_count) {
        ppu_buffer_printf(out, "- and %zu more\n", report->warning_count - shown);
    }
}

ppu_status ppu_summary_append(const char *path, struct ppu_bytes text, struct ppu_error *err)
{
    PPU_AUTO_FD fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (fd < 0) {
        return ppu_fail_errno(err, "-summary: cannot open %s", path);
    }
    PPU_TRY_AT(ppu_fd_write(fd, text, err), err, "-summary: %s", path);
    return PPU_OK;
}
