/* Records Node with V8's profiler, started by a script that each thread preloads. V8 samples by
 * the wall clock, even in a thread that is blocked. So we log each thread's state and CPU time from
 * outside, and the script weighs its samples by that log. */
#include "base/clock.h"
#include "base/file.h"
#include "capture/inject.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define SCRIPT "node.cjs"
#define CLOCKS "clocks"

static bool claims(const struct ppu_invocation *invocation)
{
    return ppu_is_one_of(invocation->program, "node nodejs npm npx yarn pnpm pnpx corepack");
}

static ppu_status start(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_AUTO_FREE char *clocks = ppu_format("%s/" CLOCKS, recording->folder);
    PPU_AUTO_FREE char *option = ppu_format("--require=%s/" SCRIPT, recording->folder);
    PPU_TRY(clocks ? ppu_folder_make(clocks, err) : ppu_out_of_memory(err));
    PPU_TRY(ppu_inject_file(recording, SCRIPT, ppu_inject_node_cjs, err));
    PPU_TRY(ppu_inject_before(recording, "NODE_OPTIONS", option, " ", err));
    return ppu_recording_hold(recording, err);
}

/* In hundredths of a second. False once the thread is gone. */
static bool read_cpu_time(const char *thread, unsigned long *ticks, bool *is_blocked)
{
    enum { FIELDS_BEFORE_TIMES = 12 };
    char text[512];
    snprintf(text, sizeof text, "/proc/%s/task/%s/stat", thread, thread);
    PPU_AUTO_FD stat = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t size = read(stat, text, sizeof text - 1);
    text[PPU_MAX(size, 0)] = '\0';
    char *field = strrchr(text, ')');
    *is_blocked = field && !ppu_bytes_starts(ppu_bytes_of(field), ") R");
    for (int i = 0; field && i < FIELDS_BEFORE_TIMES; i++) {
        field = strchr(field + 1, ' ');
    }
    if (field) {
        *ticks = strtoul(field, &field, 10);
        *ticks += strtoul(field, NULL, 10);
    }
    return field != NULL;
}

/* A thread asks for its log by creating a file that is named after its id. */
static void log_cpu_times(void *context)
{
    const struct ppu_recording *recording = context;
    PPU_AUTO_FREE char *path = ppu_format("%s/" CLOCKS, recording->folder);
    PPU_AUTO(ppu_names_free) struct ppu_names threads = {0};
    if (!path || ppu_folder_list(path, &threads, &(struct ppu_error){0}) != PPU_OK) {
        return;
    }
    PPU_AUTO_FD folder = open(path, O_PATH | O_CLOEXEC);
    for (size_t i = 0; i < threads.count; i++) {
        unsigned long ticks = 0;
        bool is_blocked = false;
        if (read_cpu_time(threads.items[i], &ticks, &is_blocked)) {
            PPU_AUTO_FD log = openat(folder, threads.items[i], O_WRONLY | O_APPEND | O_CLOEXEC);
            dprintf(log, "%lld %lu %d\n", (long long)(ppu_clock_steady() / PPU_MICROSECOND), ticks,
                    is_blocked);
        } else {
            unlinkat(folder, threads.items[i], 0);
        }
    }
}

/* The package manager is left out, unless it ran no other Node program. */
static ppu_status collect(struct ppu_recording *recording, const char *role, struct ppu_error *err)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "%s-*.cpu", role);
    PPU_TRY(ppu_recording_collect_as(recording, pattern, NULL, "cpu", &recording->files, err));
    snprintf(pattern, sizeof pattern, "%s-*.allocated", role);
    PPU_TRY(ppu_recording_collect_as(recording, pattern, NULL, "alloc_space",
                                     &recording->heap_files, err));
    if (recording->heap_files.count) {
        return PPU_OK;
    }
    snprintf(pattern, sizeof pattern, "%s-*.live", role);
    PPU_TRY(ppu_recording_collect(recording, pattern, &recording->heap_files, err));
    if (recording->heap_files.count) {
        recording->heap_type = PPU_TYPE_HEAP;
        ppu_note(recording->notes, "before Node 20, V8 forgets what was collected; so -heap gives "
                                   "what was in use at the end, as HEAP");
    }
    return PPU_OK;
}

static ppu_status finish(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_TRY(collect(recording, "program", err));
    if (!recording->files.count) {
        PPU_TRY(collect(recording, "launcher", err));
        return ppu_recording_mark(recording, "launcher-*", PPU_ROLE_UNSAMPLED, err);
    }
    PPU_TRY(ppu_recording_mark(recording, "launcher-*", PPU_ROLE_UNSAMPLED, err));
    for (size_t i = 0; i < recording->usage.processes.count; i++) {
        enum ppu_role *role = &recording->usage.processes.items[i].role;
        *role = *role == PPU_ROLE_SAMPLED ? PPU_ROLE_LEFT_OUT : *role;
    }
    return ppu_recording_mark(recording, "program-*", PPU_ROLE_UNSAMPLED, err);
}

const struct ppu_recorder ppu_node_recorder = {
    .name = "node",
    .language = "nodejs",
    .has_heap = true,
    .blind_spots = "the node recorder misses other programs, a Node with its own NODE_OPTIONS, and "
                   "one that a signal ends before its event loop has turned",
    .claims = claims,
    .start = start,
    .looks_per_period = 3, /* So that one is near each sample. */
    .after_look = log_cpu_times,
    .finish = finish};
