/* The profiled command. We start it, not the profiler, so that its streams, signals and exit status
 * are exactly what they would be without us. One at a time. */
#ifndef PPU_CAPTURE_CHILD_H
#define PPU_CAPTURE_CHILD_H

#include "base/cancel.h"
#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

struct ppu_child_options {
    const char *const *argv;
    const char *const *env; /* Changes, as in struct ppu_command. */
    uint64_t ignored_signals;
    const char *folder; /* The recorder's folder, which the keeper may have to remove. */
    int output;         /* Takes the place of stdout, unless it is 0. */
};

/* Zeroed is none. */
struct ppu_child {
    pid_t pid;
    pid_t keeper;
    int gate;
    int line;
    bool has_survivors; /* Processes that it started still run. */
};

struct ppu_child_outcome {
    int status;        /* As a shell gives it. */
    int signal_number; /* It is 0 unless a signal ended the command. */
    int64_t wall_nanos;
    int64_t cpu_nanos; /* With those of its descendants that were waited for. */
};

/* Makes the process, which waits before it executes anything, so that a profiler can attach. */
ppu_status ppu_child_hold(struct ppu_child *child, const struct ppu_child_options *options,
                          struct ppu_error *err) PPU_MUST_CHECK;
/* Between these two calls our signals go to the command. Make both on the main thread, which the
 * kernel gives signals to, so that none is still on its way after the second. */
void ppu_child_start_forwarding(const struct ppu_child *child);
void ppu_child_stop_forwarding(void);
/* Lets it go, and waits until it has ended. Meanwhile it calls `look`, which returns how long to
 * wait until its next call. If the command cannot be executed that is an error, with a status of
 * 126 or 127. */
ppu_status ppu_child_run(struct ppu_child *child, int64_t (*look)(void *context), void *context,
                         struct ppu_child_outcome *outcome, struct ppu_error *err) PPU_MUST_CHECK;
/* Has the folder removed once the last survivor has ended, which may be long after we have. */
void ppu_child_bequeath_folder(const struct ppu_child *child);
/* Ends a process that is still held. Survivors are left alone. */
void ppu_child_free(struct ppu_child *child);

/* Gives the signals that this process ignores now, with signal N as bit N - 1. */
uint64_t ppu_signals_ignored(void);

/* Opens two connected sockets of a `type` such as SOCK_STREAM, to talk to a process through. */
ppu_status ppu_socket_pair(int type, int *ours, int *theirs, struct ppu_error *err) PPU_MUST_CHECK;

#endif
