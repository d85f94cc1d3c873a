/* The profiled command. It is our own child, not the profiler's, so that its streams, signals and
 * exit status are exactly what they would be without us. One at a time. */
#ifndef PPU_CAPTURE_CHILD_H
#define PPU_CAPTURE_CHILD_H

#include "base/cancel.h"
#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

/* Zeroed is none. */
struct ppu_child {
    pid_t pid;
    int gate;
};

struct ppu_child_outcome {
    int status;        /* As a shell gives it. */
    int signal_number; /* That ended it, or 0. */
    int64_t wall_nanos;
    int64_t cpu_nanos; /* With the descendants that it waited for. */
};

/* Makes the process, which waits before it executes anything, so that a profiler can attach.
 * `env` holds changes, as in struct ppu_command. */
ppu_status ppu_child_hold(struct ppu_child *child, const char *const *argv, const char *const *env,
                          struct ppu_error *err) PPU_MUST_CHECK;
/* Lets it go, and forwards signals until it has ended. If it cannot be executed that is an error,
 * with a status of 126 or 127. */
ppu_status ppu_child_run(struct ppu_child *child, struct ppu_child_outcome *outcome,
                         const struct ppu_cancel *cancel, struct ppu_error *err) PPU_MUST_CHECK;
/* Ends a process that is still held. */
void ppu_child_abandon(struct ppu_child *child);

#endif
