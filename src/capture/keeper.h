/* The process between us and the command. It shares our process group, so it can tell a signal to
 * the group from one to us alone. It adopts the command's orphans, so it knows when the last
 * process that may need the recorder's folder has ended. */
#ifndef PPU_CAPTURE_KEEPER_H
#define PPU_CAPTURE_KEEPER_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

struct ppu_keeper_task {
    const char *const *argv;
    const char **environment;
    uint64_t ignored_signals;
    const char *folder;
    int gate;   /* The command executes when a byte comes, and answers with errno if it cannot. */
    int line;   /* The keeper's end of its socket to us. */
    int output; /* Takes the place of stdout, unless it is 0. */
};

/* Over the line the keeper sends the command's id, and later this. */
struct ppu_keeper_report {
    int wait_status;
    struct rusage usage;
    bool has_survivors;
};

/* We send single bytes: the number of a signal to pass on, or this. */
enum { PPU_KEEPER_REMOVE_FOLDER = 0 };

/* For the child of a fork in a process that had threads, with all signals blocked. `mask` is the
 * one for the command. */
_Noreturn void ppu_keeper_main(const struct ppu_keeper_task *task, const sigset_t *mask);

#endif
