#include "base/keep.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <time.h>

enum { MOST_STEM_BYTES = 120 };

static ppu_status keep_in(const char *folder, const char *stem, struct ppu_bytes bytes, char **path,
                          struct ppu_error *err)
{
    PPU_TRY(ppu_folder_make_private(folder, err));
    char when[sizeof "20060102T150405Z"];
    time_t now = ppu_clock_now() / PPU_SECOND;
    strftime(when, sizeof when, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &(struct tm){0}));
    const char *ending = ppu_bytes_starts(bytes, "\x1f\x8b") ? "pb.gz" : "prof";
    for (unsigned number = 1;; number++) {
        PPU_AUTO_FREE char *name =
            ppu_format("%s/%s.%s.%03u.%s", folder, stem, when, number, ending);
        if (!name) {
            return ppu_out_of_memory(err);
        }
        bool created = false;
        if (!ppu_file_exists(name)) {
            PPU_TRY(ppu_file_create_private(name, bytes, &created, err));
        }
        if (created) {
            *path = PPU_TAKE(name);
            return PPU_OK;
        }
    }
}

ppu_status ppu_keep_copy(const char *stem, struct ppu_bytes bytes, char **path,
                         struct ppu_error *err)
{
    PPU_AUTO_BUFFER safe_stem = {0};
    PPU_AUTO_BUFFER in_home = {0};
    ppu_path_add_safe(&safe_stem, stem, MOST_STEM_BYTES);
    if (ppu_env("HOME")) {
        ppu_buffer_printf(&in_home, "%s/pprof", ppu_env("HOME"));
    }
    if (safe_stem.failed || in_home.failed) {
        return ppu_out_of_memory(err);
    }
    const char *folders[] = {ppu_env("PPROF_TMPDIR"), ppu_buffer_text(&in_home),
                             ppu_folder_temporary()};
    ppu_status status = PPU_IO;
    for (size_t i = 0; i < PPU_COUNT(folders) && status == PPU_IO; i++) {
        if (folders[i] && *folders[i]) {
            status = keep_in(folders[i], ppu_buffer_text(&safe_stem), bytes, path, err);
        }
    }
    return status;
}
