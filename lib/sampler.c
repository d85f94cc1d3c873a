/* gperftools' CPU profiler in this process, loaded on first use. */
#include "base/file.h"
#include "capture/gperftools.h"
#include "library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static int (*profiler_start)(const char *path);
static void (*profiler_stop)(void);
static int output = -1;
static atomic_bool is_recording;

/* ProfilerStop prints its statistics, and has no switch for that. Pointing descriptor 2 elsewhere
 * would lose what other threads write meanwhile. So only the stream is cut off, under its lock. */
static void stop_silently(void)
{
    if (!atomic_exchange(&is_recording, false)) {
        return;
    }
#ifdef __GLIBC__
    PPU_AUTO_FD nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    flockfile(stderr);
    fflush(stderr);
    int own = stderr->_fileno;
    stderr->_fileno = nowhere >= 0 ? nowhere : own;
    profiler_stop();
    fflush(stderr);
    stderr->_fileno = own;
    funlockfile(stderr);
#else
    profiler_stop();
#endif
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
    void *start = library ? dlsym(library, "ProfilerStart") : NULL;
    void *stop = start ? dlsym(library, "ProfilerStop") : NULL;
    if (!stop) {
        const char *cause = dlerror();
        return ppu_fail(err, PPU_FAILED, PPU_GPERFTOOLS_HINT, "gperftools cannot be loaded: %s",
                        cause ? cause : ppu_gperftools_library());
    }
    memcpy(&profiler_start, &start, sizeof start);
    memcpy(&profiler_stop, &stop, sizeof stop);
    /* Runs before gperftools' own destructor, which would print if a unit is still open. */
    atexit(stop_silently);
    return PPU_OK;
}

ppu_status ppu_sampler_start(struct ppu_error *err)
{
    PPU_TRY(profiler_start ? PPU_OK : load(err));
    PPU_TRY(ppu_file_open_unlinked(&output, err));
    char path[sizeof "/proc/self/fd/2147483647"];
    snprintf(path, sizeof path, "/proc/self/fd/%d", output);
    if (!profiler_start(path)) {
        ppu_fd_close(&output);
        return ppu_fail(err, PPU_FAILED, "unset CPUPROFILE, and check that /proc is mounted",
                        "gperftools did not start; it may be recording for someone else");
    }
    atomic_store(&is_recording, true);
    return PPU_OK;
}

ppu_status ppu_sampler_stop(struct ppu_buffer *profile, struct ppu_error *err)
{
    stop_silently();
    ppu_status status = ppu_fd_read_up_to(output, SIZE_MAX / 2, profile, NULL, err);
    ppu_fd_close(&output);
    return status;
}
