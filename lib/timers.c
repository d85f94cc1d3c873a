/* From Linux 6.4 on, one timer serves the whole process. Before that each thread needs its own, and
 * a thread of ours looks for new ones. */
#include "base/file.h"
#include "library.h"

#include <pthread.h>
#include <signal.h>
#include <sys/utsname.h>
#include <time.h>

#define SEARCH_INTERVAL (10 * PPU_MILLISECOND)

enum { WHOLE_PROCESS = 0 };

struct timer {
    pid_t thread;
    timer_t id;
};

static PPU_ARRAY(struct timer) timers;
static int64_t period;
static pthread_t searcher;
static bool is_searching;
static struct ppu_cancel search_end;

/* Before Linux 6.4 the signal of a process's timer goes to the main thread, whichever one ran. */
static bool signals_the_running_thread(void)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, "6.4") >= 0;
}

/* The kernel's encoding, as in pthread_getcpuclockid, which takes no thread id. */
static clockid_t clock_of(pid_t thread)
{
    return thread == WHOLE_PROCESS ? CLOCK_PROCESS_CPUTIME_ID
                                   : (clockid_t)(~(unsigned)thread << 3 | 6);
}

/* With TIMER_ABSTIME, the first signal also counts what the thread has used so far. */
static ppu_status add_timer(pid_t thread, int flags, struct ppu_error *err)
{
    struct sigevent event = {.sigev_signo = SIGPROF,
                             .sigev_notify = thread ? SIGEV_THREAD_ID : SIGEV_SIGNAL};
    event._sigev_un._tid = thread;
    struct timer timer = {.thread = thread};
    if (!PPU_RESERVE(timers, 1)) {
        return ppu_out_of_memory(err);
    }
    if (timer_create(clock_of(thread), &event, &timer.id) != 0) {
        return ppu_fail_errno(err, "cannot start a timer");
    }
    timers.items[timers.count++] = timer;
    struct timespec interval = {period / PPU_SECOND, period % PPU_SECOND};
    return timer_settime(timer.id, flags, &(struct itimerspec){interval, interval}, NULL) == 0
               ? PPU_OK
               : ppu_fail_errno(err, "cannot start a timer");
}

static void drop_timers_of_ended_threads(void)
{
    for (size_t i = timers.count; i-- > 0;) {
        if (clock_getres(clock_of(timers.items[i].thread), NULL) != 0) {
            timer_delete(timers.items[i].id);
            timers.items[i] = timers.items[--timers.count];
        }
    }
}

static ppu_status time_new_threads(int flags, struct ppu_error *err)
{
    PPU_AUTO(ppu_names_free) struct ppu_names threads = {0};
    PPU_TRY(ppu_folder_list("/proc/self/task", &threads, err));
    ppu_status status = PPU_OK;
    for (size_t i = 0; i < threads.count; i++) {
        pid_t thread = (pid_t)strtol(threads.items[i], NULL, 10);
        size_t known = 0;
        while (known < timers.count && timers.items[known].thread != thread) {
            known++;
        }
        /* This fails if the thread has just ended. Otherwise the next search tries again. */
        if (known == timers.count) {
            status = add_timer(thread, flags, err);
        }
    }
    return timers.count ? PPU_OK : status;
}

static void *search(void *unused)
{
    while (ppu_sleep(&search_end, SEARCH_INTERVAL)) {
        drop_timers_of_ended_threads();
        (void)!time_new_threads(TIMER_ABSTIME, &(struct ppu_error){0});
    }
    return unused;
}

ppu_status ppu_timers_start(int64_t nanos, struct ppu_error *err)
{
    period = nanos;
    if (signals_the_running_thread()) {
        return add_timer(WHOLE_PROCESS, 0, err);
    }
    PPU_TRY(time_new_threads(0, err));
    search_end = (struct ppu_cancel){0};
    /* The host's signals are not for our thread. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    is_searching = pthread_create(&searcher, NULL, search, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return is_searching ? PPU_OK : ppu_fail(err, PPU_FAILED, NULL, "cannot start a thread");
}

void ppu_timers_stop(void)
{
    if (is_searching) {
        ppu_cancel_request(&search_end, 0);
        pthread_join(searcher, NULL);
        is_searching = false;
    }
    while (timers.count) {
        timer_delete(timers.items[--timers.count].id);
    }
    free(PPU_TAKE(timers.items));
    timers.capacity = 0;
}
