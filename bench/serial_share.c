/* Linked into a copy of the program, to print how much of its CPU time only one thread at a time
 * can spend. That is everything but the steps which ppu_ordered_run hands to any thread. */
#include "base/ordered.h"

#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

/* The linker gives these names. NOLINTBEGIN(bugprone-reserved-identifier) */
ppu_status __real_ppu_ordered_run(const struct ppu_ordered_work *work, size_t jobs,
                                  struct ppu_error *err);
ppu_status __wrap_ppu_ordered_run(const struct ppu_ordered_work *work, size_t jobs,
                                  struct ppu_error *err);
_Noreturn void __real__exit(int status);
_Noreturn void __wrap__exit(int status);
/* NOLINTEND(bugprone-reserved-identifier) */

static atomic_llong parallel_nanos;
static _Thread_local bool is_in_step;
/* A merge has one run with several threads at a time. */
static struct ppu_ordered_work real;

static long long cpu_nanos(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void toggle_step(void)
{
    is_in_step = !is_in_step;
    parallel_nanos += (is_in_step ? -1 : 1) * cpu_nanos(CLOCK_THREAD_CPUTIME_ID);
}

static void timed_work(void *context, void *item)
{
    toggle_step();
    real.work(context, item);
    toggle_step();
}

static void timed_preview(void *context, void *item)
{
    toggle_step();
    real.preview(context, item);
    toggle_step();
}

static void timed_drop(void *item)
{
    toggle_step();
    real.drop(item);
    toggle_step();
}

ppu_status __wrap_ppu_ordered_run(const struct ppu_ordered_work *work, size_t jobs,
                                  struct ppu_error *err)
{
    if (jobs < 2 || is_in_step) {
        return __real_ppu_ordered_run(work, 1, err);
    }
    real = *work;
    struct ppu_ordered_work timed = real;
    timed.work = timed_work;
    timed.preview = real.preview ? timed_preview : NULL;
    timed.drop = real.drop ? timed_drop : NULL;
    return __real_ppu_ordered_run(&timed, jobs, err);
}

void __wrap__exit(int status)
{
    printf("%f\n", 1 - (double)parallel_nanos / (double)cpu_nanos(CLOCK_PROCESS_CPUTIME_ID));
    fflush(stdout);
    __real__exit(status);
}
