/* What the kernel tells of other processes and their threads. Any of them may end at any moment,
 * so a failure is no error here. */
#ifndef PPU_CAPTURE_PROC_H
#define PPU_CAPTURE_PROC_H

#include "base/buffer.h"
#include "base/clock.h"

#include <sys/types.h>

/* Replaces `text` with the file at this path below /proc. False if it is gone or empty. */
bool ppu_proc_read(struct ppu_buffer *text, const char *format, ...) PPU_PRINTF(2, 3);
/* The CPU time of all its threads, also of those that have ended. -1 once the process is gone. */
int64_t ppu_proc_cpu_nanos(pid_t process);
/* The file name of its program. `name` stays as it is if that cannot be read. */
void ppu_proc_name(pid_t process, struct ppu_short_text *name);

/* How much a thread has run. The kernel updates the time at each tick and each switch. */
struct ppu_thread_times {
    int64_t cpu_nanos;
    int64_t queued_nanos; /* How long it waited for a core. */
    int64_t turns;        /* How often it was given a core. */
};
bool ppu_proc_thread_times(pid_t process, pid_t thread, struct ppu_thread_times *times);

/* When it last ran, by the clock of its core. -1 if the kernel does not tell. */
int64_t ppu_proc_thread_last_run(pid_t process, pid_t thread);
/* What a thread's stat file tells. It is all zero once the thread is gone. */
struct ppu_thread_stat {
    char name[16]; /* The kernel keeps no more of it. */
    char state;    /* R if it has a core or waits for one, Z if it has ended, or another letter. */
    int64_t kernel_nanos; /* Its time in the kernel, which is counted only in ticks. */
    int64_t reaped_nanos; /* The time of all children that its process has waited for. */
};

struct ppu_thread_stat ppu_proc_thread_stat(pid_t process, pid_t thread);

/* How often a thread has left its core, and why. */
struct ppu_thread_switches {
    int64_t waits;
    int64_t preemptions;
    bool is_runnable;
};
bool ppu_proc_thread_switches(pid_t process, pid_t thread, struct ppu_thread_switches *switches);

#endif
