/* Samples this process into gperftools' file format. Only the unwinder is gperftools' own: its
 * profiler prints when it stops, and its timer outlives an exec. */
#include "base/file.h"
#include "base/text.h"
#include "capture/gperftools.h"
#include "library.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum { USUAL_HZ = 100, HIGHEST_HZ = 4000, MOST_FRAMES = 254, RECORD_HEAD = 2 };

static int (*unwind)(void **frames, int most, int skipped, const void *context);
static int (*is_gperftools_recording)(void);
static struct sigaction gperftools_action;
static int output = -1;
static atomic_bool is_recording, has_lost_samples;
static atomic_int running_handlers;

/* `trampoline` is where the signal handler returns to. What precedes it is the handler's. */
static void write_sample(uintptr_t count, const void *context, const void *trampoline)
{
    void *frames[MOST_FRAMES];
    int depth = unwind(frames, MOST_FRAMES, 0, context);
    uintptr_t record[RECORD_HEAD + MOST_FRAMES] = {count};
    for (int i = 0; i < depth; i++) {
        record[RECORD_HEAD + record[1]] = (uintptr_t)frames[i];
        bool ends_handler = frames[i] == trampoline && record[1] == (uintptr_t)i;
        record[1] = ends_handler ? 0 : record[1] + 1;
    }
    size_t size = (RECORD_HEAD + record[1]) * sizeof *record;
    if (write(output, record, size) != (ssize_t)size) {
        atomic_store(&has_lost_samples, true);
    }
}

static void on_tick(int signal_number, siginfo_t *info, void *context)
{
    (void)signal_number;
    int saved_errno = errno;
    atomic_fetch_add(&running_handlers, 1);
    if (atomic_load(&is_recording) && info->si_code == SI_TIMER) {
        write_sample(1 + (uintptr_t)info->si_overrun, context, __builtin_return_address(0));
    }
    atomic_fetch_sub(&running_handlers, 1);
    errno = saved_errno;
}

static ppu_status load(struct ppu_error *err)
{
    void *library = dlopen(ppu_gperftools_library(), RTLD_NOW | RTLD_NOLOAD);
    struct sigaction action;
    if (!library && sigaction(SIGPROF, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
        action.sa_handler != SIG_IGN) {
        return ppu_fail(err, PPU_FAILED, "stop the other profiler",
                        "gperftools needs SIGPROF, which this program already handles");
    }
    library = library ? library : dlopen(ppu_gperftools_library(), RTLD_NOW);
    void *asker = library ? dlsym(library, "ProfilingIsEnabledForAllThreads") : NULL;
    void *unwinder = asker ? dlsym(library, "ProfilerGetStackTrace") : NULL;
    if (!unwinder) {
        const char *cause = dlerror();
        return ppu_fail(err, PPU_FAILED, PPU_GPERFTOOLS_HINT, "gperftools cannot be loaded: %s",
                        cause ? cause : ppu_gperftools_library());
    }
    memcpy(&is_gperftools_recording, &asker, sizeof asker);
    memcpy(&unwind, &unwinder, sizeof unwinder);
    /* Its first call sets it up, which is not safe in a signal handler. */
    unwind(&(void *){NULL}, 1, 0, NULL);
    return PPU_OK;
}

static int64_t choose_period(void)
{
    const char *text = ppu_env("CPUPROFILE_FREQUENCY");
    long hz = text ? strtol(text, NULL, 10) : 0;
    return PPU_SECOND / PPU_MICROSECOND / (hz > 0 ? PPU_MIN(hz, HIGHEST_HZ) : USUAL_HZ) *
           PPU_MICROSECOND;
}

static void stop_sampling(void)
{
    ppu_timers_stop();
    atomic_store(&is_recording, false);
    while (atomic_load(&running_handlers)) {
        sched_yield();
    }
    /* A tick may still be pending, which the default action would make fatal. */
    if (gperftools_action.sa_handler != SIG_DFL) {
        sigaction(SIGPROF, &gperftools_action, NULL);
    }
}

static ppu_status start_sampling(struct ppu_error *err)
{
    int64_t period = choose_period();
    const uintptr_t header[] = {0, 3, 0, (uintptr_t)(period / PPU_MICROSECOND), 0};
    if (fcntl(output, F_SETFL, O_APPEND) != 0) {
        return ppu_fail_errno(err, "cannot append to a temporary file");
    }
    PPU_TRY(ppu_fd_write(output, (struct ppu_bytes){(const char *)header, sizeof header}, err));
    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGPROF, &action, &gperftools_action);
    atomic_store(&has_lost_samples, false);
    atomic_store(&is_recording, true);
    ppu_status status = ppu_timers_start(period, err);
    if (status != PPU_OK) {
        stop_sampling();
    }
    return status;
}

ppu_status ppu_sampler_start(struct ppu_error *err)
{
    if (!unwind) {
        PPU_TRY(load(err));
    }
    if (is_gperftools_recording()) {
        return ppu_fail(err, PPU_FAILED, "unset CPUPROFILE, or call ProfilerStop first",
                        "gperftools is recording for someone else");
    }
    PPU_TRY(ppu_file_open_unlinked(&output, err));
    ppu_status status = start_sampling(err);
    if (status != PPU_OK) {
        ppu_fd_close(&output);
    }
    return status;
}

ppu_status ppu_sampler_stop(struct ppu_buffer *profile, struct ppu_error *err)
{
    static const uintptr_t end_mark[] = {0, 1, 0};
    stop_sampling();
    PPU_AUTO_FD samples = output;
    output = -1;
    if (atomic_load(&has_lost_samples) || lseek(samples, 0, SEEK_SET) != 0) {
        return ppu_fail(err, PPU_IO, "make room there, or set TMPDIR",
                        "cannot write the samples to %s", ppu_folder_temporary());
    }
    PPU_TRY(ppu_fd_read_up_to(samples, SIZE_MAX / 2, profile, NULL, err));
    ppu_buffer_append(profile, end_mark, sizeof end_mark);
    PPU_TRY(ppu_file_read("/proc/self/maps", SIZE_MAX / 2, profile, NULL, err));
    return ppu_buffer_check(profile, err);
}
