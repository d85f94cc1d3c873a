/* Some programs, such as sort, catch SIGPROF to clean up and die. This stops gperftools' timer for
 * as long as its handler is replaced. */
#include "guard.h"

#include <signal.h>
#include <stddef.h>
#include <sys/time.h>

static int (*real_sigaction)(int number, const struct sigaction *action, struct sigaction *before);
static sighandler_t (*real_signal)(int number, sighandler_t handler);
static struct itimerval profiler_timer;

__attribute__((constructor)) static void find_signal_functions(void)
{
    find_real(&real_sigaction, "sigaction");
    find_real(&real_signal, "signal");
}

static bool has_profiler_handler(void)
{
    struct sigaction current;
    return real_sigaction(SIGPROF, NULL, &current) == 0 &&
           is_in_profiler((uintptr_t)current.sa_handler);
}

static void before_change(sighandler_t handler)
{
    if (has_profiler_handler() && !is_in_profiler((uintptr_t)handler)) {
        setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, 0}}, &profiler_timer);
    }
}

static void after_change(void)
{
    if (timerisset(&profiler_timer.it_interval) && has_profiler_handler()) {
        profiler_timer.it_value = profiler_timer.it_interval;
        setitimer(ITIMER_PROF, &profiler_timer, NULL);
        timerclear(&profiler_timer.it_interval);
    }
}

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *before)
{
    if (!real_signal) {
        find_signal_functions();
    }
    if (number != SIGPROF || !action) {
        return real_sigaction(number, action, before);
    }
    before_change(action->sa_handler);
    int result = real_sigaction(number, action, before);
    after_change();
    return result;
}

EXPORTED sighandler_t signal(int number, sighandler_t handler)
{
    if (!real_signal) {
        find_signal_functions();
    }
    if (number == SIGPROF) {
        before_change(handler);
    }
    return real_signal(number, handler);
}
