/* A process that is already running. */
#ifndef PPU_CAPTURE_ATTACH_H
#define PPU_CAPTURE_ATTACH_H

#include "base/clock.h"
#include "capture/child.h"

#include <limits.h>
#include <stdbool.h>

#define PPU_ATTACH_HINT                                                                            \
    "run as its user with kernel.perf_event_paranoid at 2 or less, or else as root; a container "  \
    "needs CAP_PERFMON and CAP_SYS_PTRACE, and the process in its PID namespace"

/* Zeroed is none. */
struct ppu_target {
    pid_t pid;
    int process; /* Its folder in /proc, which no later owner of the id takes over. */
    int root;
    struct ppu_short_text root_path; /* Leads to its files, even after it has ended. */
    struct ppu_short_text name;
    char working_folder[PATH_MAX]; /* Empty if it is not known. */
};

/* Close it on failure too. */
ppu_status ppu_target_open(pid_t pid, struct ppu_target *target, struct ppu_error *err)
    PPU_MUST_CHECK;
void ppu_target_close(struct ppu_target *target);
bool ppu_target_has_ended(const struct ppu_target *target);
/* Waits so long, or until it ends, and measures the times meanwhile. */
ppu_status ppu_target_wait(const struct ppu_target *target, int64_t nanos,
                           struct ppu_child_outcome *outcome, const struct ppu_cancel *cancel,
                           struct ppu_error *err) PPU_MUST_CHECK;

#endif
