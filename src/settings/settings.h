/* Everything that the program and the library can be told, parsed once into typed options. */
#ifndef PPU_SETTINGS_SETTINGS_H
#define PPU_SETTINGS_SETTINGS_H

#include "command/capture.h"
#include "command/compare.h"
#include "command/download.h"

/* One bit for each user of settings: the commands, and the library's hooks and its send. */
enum {
    CMD_UPLOAD = 1 << 0,
    CMD_MERGE = 1 << 1,
    CMD_INFO = 1 << 2,
    CMD_RUN = 1 << 3,
    CMD_GRAB = 1 << 4,
    CMD_DOWNLOAD = 1 << 5,
    CMD_DOCTOR = 1 << 6,
    CMD_EMULATOR = 1 << 7,
    CMD_COMPARE = 1 << 8,
    CMD_ANY = (1 << 16) - 1,
    HOOK_UPLOAD = 1 << 16,
    HOOK_SAVE = 1 << 17,
    HOOK_EXEC = 1 << 18,
    LIBRARY_SEND = 1 << 19,
};

/* How the program shows its results. */
struct ppu_output_options {
    bool help;
    bool lists_all_flags;
    bool version;
    bool quiet;
    bool verbose;
    bool json;
    bool open;
    const char *path;
    const char *format;
    size_t top;
};

/* Borrows its strings, and owns its lists. It must not move once it is settled. */
struct ppu_settings {
    struct ppu_stage_options stages;
    struct ppu_run_options run;
    struct ppu_grab_options grab;
    struct ppu_repeat_options repeat;
    struct ppu_download_options download;
    struct ppu_compare_options compare;
    struct ppu_against_options against;
    const char *listen;
    const char *shard;
    char *journals[2]; /* Owned: the paths of the first shard's and of this one's. */
    struct ppu_output_options output;
};

struct ppu_settings ppu_settings_default(void);
/* After the last value: derives what one stage's options imply for another's. `cancel` may be
 * NULL. */
ppu_status ppu_settings_settle(struct ppu_settings *settings, unsigned user,
                               const struct ppu_cancel *cancel, struct ppu_error *err)
    PPU_MUST_CHECK;
void ppu_settings_free(struct ppu_settings *settings);

#endif
