/* The thread that lets the command run and looks at its processes, so that sampling goes on while
 * an earlier round is delivered. */
#ifndef PPU_CAPTURE_WATCH_H
#define PPU_CAPTURE_WATCH_H

#include "capture/child.h"
#include "capture/tree.h"

#include <pthread.h>

/* Set the first seven members, and zero the rest. */
struct ppu_watch {
    struct ppu_child *child;
    const struct ppu_cancel *cancel;
    const char *folder;                /* The recorder's. */
    int64_t interval;                  /* `visit` may change it. */
    ppu_thread_visitor *visit;         /* May be NULL. */
    void (*after_look)(void *context); /* May be NULL. */
    void *context;

    /* Held during each look. It guards the tree, and whatever `visit` uses. */
    pthread_mutex_t lock;
    struct ppu_tree tree;
    bool saw_full_folder;

    /* Valid once the command has ended. */
    struct ppu_child_outcome outcome;
    struct ppu_error failure;

    /* Private. */
    pthread_t thread;
    pthread_cond_t ended;
    bool has_begun, is_running, has_ended;
    int64_t used_nanos, mean_look_nanos; /* The thread's own CPU time. */
};

bool ppu_folder_is_full(const char *path);
/* Lets the held child go. Our signals are forwarded to it until it ends. */
ppu_status ppu_watch_begin(struct ppu_watch *watch, struct ppu_error *err) PPU_MUST_CHECK;
/* Waits for the command's end, or until the steady clock shows `deadline`, unless that is 0.
 * True if it has ended. */
bool ppu_watch_wait(struct ppu_watch *watch, int64_t deadline);
/* Waits for the command's end too. */
void ppu_watch_free(struct ppu_watch *watch);

#endif
