/* Records by preloading gperftools' profiler, which needs no privileges. */
#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "capture/gperftools.h"
#include "capture/inject.h"
#include "capture/native.h"

#include <signal.h>
#include <time.h>

#define FILE_STEM "cpu.prof"

/* The files of preload/, built. */
extern const char ppu_exec_guard[];
extern const unsigned long ppu_exec_guard_size;

enum { LOWEST_TICK_RATE = 100 };

/* The loader only complains about a preload that it cannot find, so try it on a shell first. */
static ppu_status check_library(const char *library, struct ppu_error *err)
{
    PPU_AUTO_FREE char *preload = ppu_format("LD_PRELOAD=%s", library);
    if (!preload) {
        return ppu_out_of_memory(err);
    }
    PPU_AUTO_BUFFER complaint = {0};
    struct ppu_command command = {.argv = (const char *[]){"/bin/sh", "-c", ":", NULL},
                                  .env = (const char *[]){preload, "CPUPROFILE", NULL}};
    int status = 0;
    PPU_TRY(ppu_process_run(&command, &(struct ppu_exchange){.errors = &complaint}, &status, err));
    PPU_TRY(ppu_buffer_check(&complaint, err));
    if (status != 0 || ppu_bytes_contains(ppu_buffer_bytes(&complaint), "preload")) {
        return ppu_fail(err, PPU_FAILED, PPU_GPERFTOOLS_HINT, "gperftools' %s cannot be loaded",
                        library);
    }
    return PPU_OK;
}

/* Adds the guard to the list, unless it cannot be loaded, as from a folder mounted noexec. */
static ppu_status add_exec_guard(const struct ppu_recording *recording, struct ppu_buffer *preload,
                                 struct ppu_error *err)
{
    struct ppu_path path = ppu_path_of("%s/exec-guard.so", recording->folder);
    PPU_TRY(
        ppu_file_write(path.text, (struct ppu_bytes){ppu_exec_guard, ppu_exec_guard_size}, err));
    ppu_status status = check_library(path.text, err);
    if (status == PPU_OK) {
        ppu_buffer_printf(preload, ":%s", path.text);
    }
    return status == PPU_FAILED ? PPU_OK : status;
}

/* gperftools' timer fires once a tick at most, yet each sample would count as one short period. */
static void cap_rate(struct ppu_recording *recording)
{
    struct timespec tick = {0};
    size_t tick_rate = clock_getres(CLOCK_MONOTONIC_COARSE, &tick) == 0 && tick.tv_nsec
                           ? (size_t)((PPU_SECOND + tick.tv_nsec / 2) / tick.tv_nsec)
                           : LOWEST_TICK_RATE;
    if (recording->hz > tick_rate) {
        ppu_note(recording->notes,
                 "lowered -hz from %zu to the kernel's tick rate of %zu, above which gperftools "
                 "counts too little time",
                 recording->hz, tick_rate);
        recording->hz = tick_rate;
    }
}

/* `variable` gets the libraries to preload. */
static ppu_status prepare(struct ppu_recording *recording, const char *variable,
                          struct ppu_error *err)
{
    PPU_TRY(check_library(ppu_gperftools_library(), err));
    cap_rate(recording);
    recording->counts_by_ticks = true;
    const char *call_graph = recording->options->call_graph;
    if (call_graph && strcmp(call_graph, "auto") != 0) {
        ppu_note(recording->notes, "-call_graph is for perf; gperftools has its own unwinder");
    }
    recording->unwinding_advice = "build with unwind tables, or try -profiler=perf";
    const char *others = ppu_env("LD_PRELOAD");
    PPU_AUTO_BUFFER preload = {0};
    ppu_buffer_printf(&preload, "%s%s%s", others ? others : "", others ? ":" : "",
                      ppu_gperftools_library());
    PPU_TRY(add_exec_guard(recording, &preload, err));
    PPU_TRY(ppu_buffer_check(&preload, err));
    /* The first of these would pass wall time off as CPU time, and the second record nothing. */
    PPU_TRY(ppu_inject_variable(recording, err, "CPUPROFILE_REALTIME"));
    PPU_TRY(ppu_inject_variable(recording, err, "CPUPROFILESIGNAL"));
    PPU_TRY(ppu_inject_variable(recording, err, "CPUPROFILE_FREQUENCY=%zu", recording->hz));
    return ppu_inject_variable(recording, err, "%s=%s", variable, ppu_buffer_text(&preload));
}

ppu_status ppu_gperftools_prepare_runner(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_TRY(prepare(recording, "PPU_RUN_PRELOAD", err));
    return ppu_inject_file(recording, "native.sh", ppu_inject_native_sh, err);
}

static ppu_status start(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_TRY(prepare(recording, "LD_PRELOAD", err));
    PPU_TRY(ppu_inject_variable(recording, err, "CPUPROFILE=%s/" FILE_STEM, recording->folder));
    recording->is_folder_in_environment = true;
    return ppu_recording_hold(recording, err);
}

static ppu_status drop_forks(const struct ppu_recording *recording, const char *path,
                             struct ppu_error *err)
{
    PPU_AUTO_BUFFER content = {0};
    PPU_TRY(ppu_file_read(path, SIZE_MAX / 2, &content, NULL, err));
    struct ppu_bytes own = ppu_buffer_bytes(&content);
    PPU_TRY_AT(ppu_gperftools_drop_forks(&own, recording->notes, err), err, "%s", path);
    return own.size < content.size ? ppu_file_write(path, own, err) : PPU_OK;
}

ppu_status ppu_gperftools_collect(struct ppu_recording *recording, struct ppu_error *err)
{
    if (recording->outcome.status == 128 + SIGPROF) {
        ppu_warn(recording->notes, "gperftools' timer outlived an exec and ended the command; set "
                                   "TMPDIR to a folder that allows programs, or name the program "
                                   "itself instead of a wrapper that execs it");
    }
    PPU_TRY(ppu_recording_collect(recording, FILE_STEM "*", &recording->files, err));
    for (size_t i = 0; i < recording->files.count; i++) {
        PPU_TRY(drop_forks(recording, recording->files.items[i], err));
    }
    return ppu_recording_mark(recording, FILE_STEM "*", err);
}

static ppu_status finish(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_TRY(ppu_gperftools_collect(recording, err));
    /* The first process is the only one whose file is not named after it. */
    const struct ppu_names *files = &recording->files;
    if (files->count && strcmp(ppu_path_base(files->items[0]), FILE_STEM) == 0) {
        ppu_usage_mark(&recording->usage, recording->child.pid, PPU_ROLE_SAMPLED);
    }
    return PPU_OK;
}

const struct ppu_recorder ppu_gperftools_recorder = {
    .name = "gperftools",
    .blind_spots = "gperftools misses static and Go programs, forks without exec, and processes "
                   "that catch SIGPROF, are killed or end with _exit",
    .start = start,
    .finish = finish};
