/* Names a default journal by its kind and key, so that a rerun finds it without being told. */
#include "base/file.h"
#include "base/text.h"
#include "cloud/api.h"
#include "journal/journal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENDING ".journal"

static ppu_status remove_old_journals(const char *folder, struct ppu_error *err)
{
    PPU_AUTO(ppu_names_free) struct ppu_names names = {0};
    PPU_TRY(ppu_folder_list(folder, &names, err));
    PPU_AUTO_FD folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int64_t oldest = (ppu_clock_now() - PPU_RETENTION) / PPU_SECOND;
    for (size_t i = 0; i < names.count; i++) {
        struct stat info;
        if (!ppu_bytes_ends(ppu_bytes_of(names.items[i]), ENDING) ||
            fstatat(folder_fd, names.items[i], &info, 0) != 0 || info.st_mtime >= oldest) {
            continue;
        }
        PPU_AUTO_FD fd = openat(folder_fd, names.items[i], O_RDWR | O_CLOEXEC);
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0) {
            unlinkat(folder_fd, names.items[i], 0);
        }
    }
    return PPU_OK;
}

ppu_status ppu_journal_state_path(enum ppu_journal_kind kind, uint64_t key, bool read_only,
                                  struct ppu_path *path, struct ppu_error *err)
{
    /* The XDG specification says to ignore a relative path. */
    const char *state = ppu_env("XDG_STATE_HOME");
    bool has_state = state && *state == '/';
    if (!has_state && !ppu_env("HOME")) {
        return ppu_fail(err, PPU_IO, NULL, "neither XDG_STATE_HOME nor HOME is set");
    }
    struct ppu_path folder = ppu_path_of("%s%s/pprof-upload", has_state ? state : ppu_env("HOME"),
                                         has_state ? "" : "/.local/state");
    if (!read_only) {
        PPU_TRY(ppu_folder_make_private(folder.text, err));
        PPU_TRY(remove_old_journals(folder.text, err));
    }
    *path = ppu_path_of("%s/%s-%016" PRIx64 ENDING, folder.text,
                        kind == PPU_JOURNAL_OF_RUN ? "run" : "times", key);
    return PPU_OK;
}
