/* Records by preloading gperftools' profiler, which needs no privileges. */
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "capture/recorder.h"
#include "profile/columns.h"

#include <signal.h>
#include <time.h>

#define FILE_STEM "cpu.prof"

enum { HEADER_SIZE = 5 * sizeof(uintptr_t), LOWEST_TICK_RATE = 100 };

const char *ppu_gperftools_library(void)
{
    const char *path = ppu_env("PPROF_UPLOAD_LIBPROFILER");
    return path ? path : "libprofiler.so.0";
}

/* The loader only complains about a preload that it cannot find, so try it on a shell first. */
static ppu_status check_library(struct ppu_error *err)
{
    PPU_AUTO_FREE char *preload = ppu_format("LD_PRELOAD=%s", ppu_gperftools_library());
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
                        ppu_gperftools_library());
    }
    return PPU_OK;
}

/* Its timer fires once a tick at most, yet each sample would count as one short period. */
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

static ppu_status start(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_TRY(check_library(err));
    cap_rate(recording);
    const char *call_graph = recording->options->call_graph;
    if (call_graph && strcmp(call_graph, "auto") != 0) {
        ppu_note(recording->notes, "-call_graph is for perf; gperftools has its own unwinder");
    }
    recording->unwinding_advice = "build with unwind tables, or try -profiler=perf";
    const char *others = ppu_env("LD_PRELOAD");
    PPU_AUTO_FREE char *preload = ppu_format("LD_PRELOAD=%s%s%s", others ? others : "",
                                             others ? ":" : "", ppu_gperftools_library());
    PPU_AUTO_FREE char *file = ppu_format("CPUPROFILE=%s/" FILE_STEM, recording->folder);
    PPU_AUTO_FREE char *rate = ppu_format("CPUPROFILE_FREQUENCY=%zu", recording->hz);
    /* The first of these would pass wall time off as CPU time, and the second record nothing. */
    const char *ours[] = {"CPUPROFILE_REALTIME", "CPUPROFILESIGNAL", preload, file, rate};
    const char *const *hidden = recording->options->hidden_variables;
    size_t count = 0;
    while (hidden && hidden[count]) {
        count++;
    }
    PPU_AUTO_FREE const char **env = ppu_calloc(PPU_COUNT(ours) + count + 1, sizeof *env);
    if (!preload || !file || !rate || !env) {
        return ppu_out_of_memory(err);
    }
    for (size_t i = 0; i < PPU_COUNT(ours) + count; i++) {
        env[i] = i < count ? hidden[i] : ours[i - count];
    }
    return ppu_child_hold(&recording->child, recording->argv, env, err);
}

/* Takes one profile off the front. All in one file start with the same header. */
static struct ppu_bytes cut_profile(struct ppu_bytes *rest)
{
    struct ppu_bytes body = ppu_bytes_skip(*rest, HEADER_SIZE);
    const char *next = body.size ? memmem(body.data, body.size, rest->data, HEADER_SIZE) : NULL;
    struct ppu_bytes profile = {rest->data, next ? (size_t)(next - rest->data) : rest->size};
    *rest = ppu_bytes_skip(*rest, profile.size);
    return profile;
}

static ppu_status count_samples(struct ppu_bytes bytes, int64_t *count, struct ppu_error *err)
{
    PPU_AUTO_PROFILE *profile = NULL;
    const char *format = NULL;
    PPU_TRY(ppu_format_read(bytes, NULL, NULL, &profile, &format, err));
    (void)ppu_column_total(profile, 0, count);
    return PPU_OK;
}

/* A fork records nothing, but on exit it writes what it inherited to its parent's file. Adding
 * those profiles up would count the samples from before the fork twice. */
static ppu_status drop_inherited(const struct ppu_recording *recording, const char *path,
                                 struct ppu_bytes content, struct ppu_error *err)
{
    struct ppu_bytes fullest = content;
    int64_t most = -1;
    int64_t total = 0;
    for (struct ppu_bytes rest = content; rest.size;) {
        struct ppu_bytes profile = cut_profile(&rest);
        if (profile.size == content.size) {
            return PPU_OK;
        }
        int64_t count = 0;
        PPU_TRY_AT(count_samples(profile, &count, err), err, "%s", path);
        total += count;
        fullest = count > most ? profile : fullest;
        most = PPU_MAX(most, count);
    }
    if (total > most) {
        ppu_note(recording->notes,
                 "left out %lld sample(s) that forked processes repeated from their parent",
                 (long long)(total - most));
    }
    return ppu_file_write(path, fullest, err);
}

static ppu_status take_file(struct ppu_recording *recording, const char *name,
                            struct ppu_error *err)
{
    PPU_AUTO_FREE char *path = ppu_format("%s/%s", recording->folder, name);
    PPU_AUTO_BUFFER content = {0};
    PPU_TRY(path ? ppu_file_read(path, SIZE_MAX / 2, &content, err) : ppu_out_of_memory(err));
    if (!content.size) {
        ppu_detail(recording->notes, "%s is empty: its process was a wrapper, or was killed", name);
        return PPU_OK;
    }
    PPU_TRY(drop_inherited(recording, path, ppu_buffer_bytes(&content), err));
    return ppu_names_add(&recording->files, path) ? PPU_OK : ppu_out_of_memory(err);
}

static ppu_status finish(struct ppu_recording *recording, struct ppu_error *err)
{
    if (recording->outcome.status == 128 + SIGPROF) {
        ppu_warn(recording->notes,
                 "gperftools' timer outlived an exec and ended the command; name the program "
                 "itself instead of a wrapper that execs it, or use -profiler=perf");
    }
    PPU_AUTO(ppu_names_free) struct ppu_names names = {0};
    PPU_TRY(ppu_folder_list(recording->folder, &names, err));
    for (size_t i = 0; i < names.count; i++) {
        if (ppu_bytes_starts(ppu_bytes_of(names.items[i]), FILE_STEM)) {
            PPU_TRY(take_file(recording, names.items[i], err));
        }
    }
    return PPU_OK;
}

const struct ppu_recorder ppu_gperftools_recorder = {
    "gperftools",
    "gperftools misses static and Go programs, forks without exec, and processes that are killed "
    "or end with _exit",
    start, finish};
