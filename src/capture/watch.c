#include "capture/watch.h"

#include <errno.h>
#include <sched.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHEAP_LOOK (250 * PPU_MICROSECOND)
/* A young process may soon end, and its last moments would be much of its life. */
#define YOUTH (500 * PPU_MILLISECOND)
#define INTERVAL_IN_YOUTH (10 * PPU_MILLISECOND)

bool ppu_folder_is_full(const char *path)
{
    enum { LEAST_ROOM = 64 << 10 };
    struct statvfs disk;
    if (statvfs(path, &disk) != 0) {
        return false;
    }
    /* A file system that has no limit gives 0 as its total. */
    uint64_t blocks = geteuid() == 0 ? disk.f_bfree : disk.f_bavail;
    return (disk.f_blocks && blocks * disk.f_frsize < LEAST_ROOM) ||
           (disk.f_files && !disk.f_ffree);
}

/* Returns the time until the next look. With hundreds of threads a look is slow, so we look that
 * much less often. The threads' clocks keep the weights right. */
static int64_t look(void *context)
{
    enum { LOOKS_IN_MEAN = 32 };
    struct ppu_watch *watch = context;
    int64_t start = ppu_clock_steady();
    bool is_full = ppu_folder_is_full(watch->folder);
    pthread_mutex_lock(&watch->lock);
    watch->saw_full_folder |= is_full;
    ppu_tree_look(&watch->tree, watch->visit, watch->context);
    if (watch->after_look) {
        watch->after_look(watch->context);
    }
    int64_t interval = start - watch->tree.last_birth < YOUTH
                           ? PPU_MIN(watch->interval, INTERVAL_IN_YOUTH)
                           : watch->interval;
    pthread_mutex_unlock(&watch->lock);
    struct timespec clock;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &clock);
    int64_t used = clock.tv_sec * PPU_SECOND + clock.tv_nsec;
    watch->mean_look_nanos += (used - watch->used_nanos - watch->mean_look_nanos) / LOOKS_IN_MEAN;
    watch->used_nanos = used;
    interval = interval * PPU_MAX(watch->mean_look_nanos, CHEAP_LOOK) / CHEAP_LOOK;
    return start + interval - ppu_clock_steady();
}

/* From Linux 6.12 on, a thread that asks for short turns gets a core as soon as it wakes. Otherwise
 * on a busy machine we wait until the program blocks, and never see its short bursts of work. */
static void ask_for_short_turns(void)
{
    /* This is the kernel's struct sched_attr, which glibc declares only from 2.41 on. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER) {
        attributes.runtime = 200 * PPU_MICROSECOND;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

static void *watch_to_the_end(void *context)
{
    struct ppu_watch *watch = context;
    ask_for_short_turns();
    (void)!ppu_child_run(watch->child, look, watch, &watch->outcome, &watch->failure);
    pthread_mutex_lock(&watch->lock);
    ppu_tree_look(&watch->tree, NULL, NULL);
    /* An earlier round may still be on its way, and a signal must now be able to stop that. */
    ppu_child_stop_forwarding();
    watch->has_ended = true;
    pthread_cond_signal(&watch->ended);
    pthread_mutex_unlock(&watch->lock);
    return NULL;
}

ppu_status ppu_watch_begin(struct ppu_watch *watch, struct ppu_error *err)
{
    watch->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    watch->ended = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    ppu_tree_begin(&watch->tree, watch->child->keeper, watch->child->pid);
    ppu_child_start_forwarding(watch->child);
    ppu_status status = ppu_cancel_check(watch->cancel, err);
    if (status == PPU_OK &&
        (errno = pthread_create(&watch->thread, NULL, watch_to_the_end, watch)) != 0) {
        status = ppu_fail_errno(err, "cannot start a thread");
    }
    watch->has_begun = watch->is_running = status == PPU_OK;
    if (!watch->has_begun) {
        ppu_child_stop_forwarding();
    }
    return status;
}

static void join(struct ppu_watch *watch)
{
    if (watch->is_running) {
        pthread_join(watch->thread, NULL);
        watch->is_running = false;
    }
}

bool ppu_watch_wait(struct ppu_watch *watch, int64_t deadline)
{
    struct timespec until = {deadline / PPU_SECOND, deadline % PPU_SECOND};
    pthread_mutex_lock(&watch->lock);
    while (!watch->has_ended && (!deadline || ppu_clock_steady() < deadline)) {
        if (deadline) {
            pthread_cond_clockwait(&watch->ended, &watch->lock, CLOCK_MONOTONIC, &until);
        } else {
            pthread_cond_wait(&watch->ended, &watch->lock);
        }
    }
    bool has_ended = watch->has_ended;
    pthread_mutex_unlock(&watch->lock);
    if (has_ended) {
        join(watch);
    }
    return has_ended;
}

void ppu_watch_free(struct ppu_watch *watch)
{
    join(watch);
    ppu_tree_free(&watch->tree);
}
