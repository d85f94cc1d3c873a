#include "capture/keep.h"

#include "base/file.h"
#include "base/process.h"
#include "source/url.h"

#include <time.h>
#include <unistd.h>

char *ppu_capture_name(const char *subject, const char *what, int64_t time_nanos)
{
    char stamp[sizeof "20060102150405"];
    time_t seconds = time_nanos / PPU_SECOND;
    strftime(stamp, sizeof stamp, "%Y%m%d%H%M%S", localtime_r(&seconds, &(struct tm){0}));
    return ppu_format("%s-%s-%s", subject, what, stamp);
}

void ppu_capture_tell_place(const char *path, struct ppu_error *failure)
{
    ppu_error_set(failure, failure->status, failure->hint, "%.700s; the capture is kept in %s",
                  failure->message, path);
}

void ppu_capture_keep(const char *name, struct ppu_bytes bytes, struct ppu_error *failure)
{
    PPU_AUTO_FREE char *path = NULL;
    struct ppu_error err;
    if (ppu_keep_copy(name, bytes, &path, &err) == PPU_OK) {
        ppu_capture_tell_place(path, failure);
    } else {
        ppu_error_set(failure, failure->status, failure->hint,
                      "%.700s; the capture could not be kept: %s", failure->message, err.message);
    }
}

ppu_status ppu_capture_check_saving(const struct ppu_sink_options *sinks, struct ppu_error *err)
{
    if (!sinks->save_folder || sinks->connection.dry_run) {
        return PPU_OK;
    }
    if (ppu_bytes_is(ppu_bytes_of(sinks->save_picture), "pdf") && !ppu_program_find("dot", NULL)) {
        return ppu_fail(err, PPU_FAILED, "install graphviz, or choose html or svg",
                        "a PDF needs Graphviz, and its dot program is not in PATH");
    }
    PPU_TRY(ppu_folder_make(sinks->save_folder, err));
    return access(sinks->save_folder, W_OK | X_OK) == 0
               ? PPU_OK
               : ppu_fail_errno(err, "cannot write to %s", sinks->save_folder);
}
