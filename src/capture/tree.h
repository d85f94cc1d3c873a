/* The command's processes and threads, followed from outside by looking into /proc at intervals. */
#ifndef PPU_CAPTURE_TREE_H
#define PPU_CAPTURE_TREE_H

#include "capture/proc.h"
#include "capture/usage.h"

struct ppu_tree_thread {
    pid_t id;
    struct ppu_thread_times times;
    int64_t recent_nanos; /* The CPU time since the look before. */
    bool is_runnable;

    /* For the recorder to use. */
    int64_t charged_nanos;
    struct ppu_thread_switches switches;
};

struct ppu_tree_process {
    pid_t id;
    pid_t parent;
    struct ppu_short_text name;
    int64_t cpu_nanos;
    PPU_ARRAY(struct ppu_tree_thread) threads;

    /* For the recorder to use. */
    enum ppu_role role;
    void *state;           /* It is freed with the process. */
    int64_t charged_nanos; /* Grows by that of each thread that ends. */
    int64_t stray_nanos;   /* What ended threads used beyond that, as of the look before. */

    /* Private. */
    int64_t reaped_nanos;      /* The kernel's count for the children that it waited for. */
    int64_t reaped_seen_nanos; /* The part of that which we saw them use. */
    int64_t told_nanos, told_unseen_nanos; /* What earlier rounds have. */
    int64_t busy_nanos, parallel_nanos;    /* As in its usage. */
    size_t runnable_count;
    bool has_run; /* Since its name and its children's time were read. */
    bool has_ended;
};

/* Each look calls this for each thread that has run since the look before. */
typedef void ppu_thread_visitor(void *context, struct ppu_tree_process *process,
                                struct ppu_tree_thread *thread);

/* Zeroed is none. A lack of memory is reported by ppu_tree_end_round. */
struct ppu_tree {
    /* The keeper comes first, and a parent before its children. */
    PPU_ARRAY(struct ppu_tree_process *) processes;
    pid_t command;
    struct ppu_usage ended;
    struct ppu_buffer text;
    int64_t last_thorough_look;
    int quick_looks;    /* They are counted from the last thorough look. */
    int64_t last_birth; /* When the newest process was first seen. */
    bool lacks_memory;
};

void ppu_tree_begin(struct ppu_tree *tree, pid_t keeper, pid_t command);
void ppu_tree_free(struct ppu_tree *tree);
/* `visit` may be NULL. */
void ppu_tree_look(struct ppu_tree *tree, ppu_thread_visitor *visit, void *context);
/* Replaces `usage` with what was used since the last call, as of the last look. `reaped_nanos` is
 * the keeper's exact count once the command has ended, and else 0. */
ppu_status ppu_tree_end_round(struct ppu_tree *tree, int64_t reaped_nanos, struct ppu_usage *usage,
                              struct ppu_error *err) PPU_MUST_CHECK;

#endif
