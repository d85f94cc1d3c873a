/* Records Node with V8's profiler, started by a script that each thread preloads. V8 samples by
 * the wall clock, even in a thread that is blocked. So we log each thread's CPU time from outside,
 * and after the command another script weighs the samples by that log. */
#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "capture/inject.h"
#include "format/scan.h"

#include <stdio.h>

#define OPTIONS "NODE_OPTIONS"

/* Of a thread that runs no script only the total matters, so it is logged in steps of this. */
#define HELPER_STEP (2 * PPU_MILLISECOND)

static const struct {
    const char *name, *text;
} scripts[] = {
    {"node.cjs", ppu_inject_node_cjs},
    {"node_children.cjs", ppu_inject_node_children_cjs},
    {"node_sources.cjs", ppu_inject_node_sources_cjs},
    {"node_report.cjs", ppu_inject_node_report_cjs},
    {"node_origins.cjs", ppu_inject_node_origins_cjs},
    {"node_weights.cjs", ppu_inject_node_weights_cjs},
};

/* A row of the log, which node_report.cjs reads as JavaScript's numbers. */
struct reading {
    double process, thread, time_micros, cpu_micros, waits, is_waiting, is_profiler;
};

struct clocks {
    FILE *log;
    int64_t last_mixed_time; /* When a thread was last seen to both work and wait. */
};

static bool claims(const struct ppu_invocation *invocation)
{
    return ppu_is_one_of(invocation->program, "node nodejs npm npx yarn pnpm pnpx corepack");
}

static bool is_permission_flag(struct ppu_bytes word)
{
    return ppu_is_one_of(word, "--permission --experimental-permission");
}

static bool has_permission_option(const char *options)
{
    for (struct ppu_bytes rest = ppu_bytes_of(options); rest.size;) {
        if (is_permission_flag(ppu_bytes_cut(&rest, ' '))) {
            return true;
        }
    }
    return false;
}

/* What follows the script's name is the script's own. */
static bool has_permission_argument(struct ppu_invocation invocation)
{
    bool is_node = ppu_is_one_of(invocation.program, "node nodejs");
    for (size_t i = 0; is_node && i < invocation.count && invocation.arguments[i][0] == '-'; i++) {
        struct ppu_bytes word = ppu_bytes_of(invocation.arguments[i]);
        if (is_permission_flag(word)) {
            return true;
        }
        i += ppu_is_one_of(word, "-r --require --import --loader -e --eval -p --print -C "
                                 "--conditions --env-file --allow-fs-read --allow-fs-write");
    }
    return false;
}

static ppu_status start(struct ppu_recording *recording, struct ppu_error *err)
{
    if (has_permission_option(ppu_command_variable(recording, OPTIONS)) ||
        has_permission_argument(recording->interpreter)) {
        return ppu_fail(err, PPU_FAILED, "run it without --permission, or try -profiler=perf",
                        "Node's permission model forbids the inspector, which the node recorder "
                        "samples with");
    }
    for (size_t i = 0; i < PPU_COUNT(scripts); i++) {
        PPU_TRY(ppu_inject_file(recording, scripts[i].name, scripts[i].text, err));
    }
    PPU_TRY(ppu_inject_variable(recording, err, "PPU_RUN_HZ=%zu", recording->hz));
    PPU_TRY(ppu_inject_variable(recording, err, "PPU_RUN_HEAP%s",
                                recording->options->heap ? "=1" : ""));
    PPU_AUTO_FREE char *option = ppu_format("--require=%s/node.cjs", recording->folder);
    PPU_TRY(ppu_command_extend(recording, OPTIONS, PPU_AT_FRONT, option, " ", err));
    struct ppu_path path = ppu_path_of("%s/clocks", recording->folder);
    PPU_AUTO_FREE struct clocks *clocks = ppu_calloc(1, sizeof *clocks);
    if (!clocks) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(ppu_recording_hold(recording, err));
    if (!(clocks->log = fopen(path.text, "we"))) {
        ppu_status status = ppu_fail_errno(err, "cannot create %s", path.text);
        ppu_child_free(&recording->child);
        return status;
    }
    recording->state = PPU_TAKE(clocks);
    return PPU_OK;
}

static bool runs_scripts(const struct ppu_recording *recording, pid_t process, pid_t thread)
{
    return ppu_file_exists(ppu_path_of("%s/thread-%d-%d", recording->folder, process, thread).text);
}

static bool is_profiler(pid_t process, pid_t thread)
{
    PPU_AUTO_BUFFER name = {0};
    return ppu_proc_read(&name, "%d/task/%d/comm", process, thread) &&
           ppu_bytes_starts(ppu_buffer_bytes(&name), "v8:ProfEvntProc");
}

/* Looks are most of our cost. They must be as frequent as samples only while a thread both works
 * and waits between two of them. */
static void pace_looks(struct ppu_recording *recording, int64_t used_nanos, bool has_waited)
{
    enum { CALM_PERIODS = 5, PERIODS_UNTIL_CALM = 20, IDLE_PERCENT = 3, BUSY_PERCENT = 80 };
    struct clocks *clocks = recording->state;
    int64_t now = ppu_clock_steady(), period = PPU_SECOND / (int64_t)recording->hz;
    int64_t percent = 100 * used_nanos / recording->watch.interval;
    if (has_waited && percent > IDLE_PERCENT && percent < BUSY_PERCENT) {
        clocks->last_mixed_time = now;
    }
    bool is_calm = now - clocks->last_mixed_time > PERIODS_UNTIL_CALM * period;
    recording->watch.interval = is_calm ? CALM_PERIODS * period : period;
}

static void visit(void *context, struct ppu_tree_process *process, struct ppu_tree_thread *thread)
{
    struct ppu_recording *recording = context;
    const struct clocks *clocks = recording->state;
    struct reading reading = {process->id, thread->id,
                              .time_micros = (double)ppu_clock_steady() / PPU_MICROSECOND,
                              .cpu_micros = (double)thread->times.cpu_nanos / PPU_MICROSECOND};
    if (runs_scripts(recording, process->id, thread->id)) {
        int64_t earlier_waits = thread->switches.waits;
        (void)ppu_proc_thread_switches(process->id, thread->id, &thread->switches);
        pace_looks(recording, thread->recent_nanos, thread->switches.waits != earlier_waits);
        reading.waits = (double)thread->switches.waits;
        reading.is_waiting = !thread->switches.is_runnable;
    } else if (thread->times.cpu_nanos - thread->charged_nanos >= HELPER_STEP &&
               runs_scripts(recording, process->id, process->id)) {
        reading.is_profiler = is_profiler(process->id, thread->id);
    } else {
        return;
    }
    thread->charged_nanos = thread->times.cpu_nanos;
    fwrite(&reading, sizeof reading, 1, clocks->log);
}

/* Runs node_report.cjs with the command's own Node, to which node.cjs has left a link. */
static ppu_status report(struct ppu_recording *recording, struct ppu_buffer *processes,
                         struct ppu_error *err)
{
    struct ppu_path node = ppu_path_of("%s/node", recording->folder);
    struct ppu_path script = ppu_path_of("%s/node_report.cjs", recording->folder);
    if (!ppu_file_exists(node.text)) {
        return PPU_OK;
    }
    char period[32], end[32];
    snprintf(period, sizeof period, "%zu", 1000000 / recording->hz);
    snprintf(end, sizeof end, "%lld", (long long)(ppu_clock_steady() / PPU_MICROSECOND));
    struct ppu_command command = {.argv =
                                      (const char *[]){node.text, script.text, period, end, NULL},
                                  .env = (const char *[]){OPTIONS, "NODE_V8_COVERAGE", "NODE_DEBUG",
                                                          "ELECTRON_RUN_AS_NODE=1", NULL}};
    struct ppu_exchange exchange = {
        .output = processes, .timeout = 10 * PPU_MINUTE, .cancel = recording->cancel};
    int exit_status = 0;
    PPU_TRY(ppu_process_run(&command, &exchange, &exit_status, err));
    if (exit_status) {
        return ppu_fail(err, PPU_FAILED, "check that TMPDIR has room",
                        "cannot make a profile of Node's samples: %s ended with status %d",
                        script.text, exit_status);
    }
    return ppu_buffer_check(processes, err);
}

static void mark(struct ppu_usage *usage, struct ppu_bytes processes)
{
    while (processes.size) {
        struct ppu_bytes line = ppu_bytes_cut(&processes, '\n');
        int64_t process = 0, is_sampled = 0;
        if (ppu_scan_count(&line, &process) && ppu_scan_count(&line, &is_sampled)) {
            ppu_usage_mark(usage, (pid_t)process,
                           is_sampled ? PPU_ROLE_SAMPLED : PPU_ROLE_LEFT_OUT);
        }
    }
}

static ppu_status collect_heap(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_TRY(ppu_recording_collect_as(recording, "*.allocated", "alloc_space",
                                     &recording->heap_files, err));
    if (recording->heap_files.count) {
        return PPU_OK;
    }
    PPU_TRY(ppu_recording_collect(recording, "*.live", &recording->heap_files, err));
    if (recording->heap_files.count) {
        recording->heap_type = PPU_TYPE_HEAP;
        ppu_note(recording->notes, "before Node 20, V8 forgets what was collected; so -heap gives "
                                   "what was in use at the end, as HEAP");
    }
    return PPU_OK;
}

static ppu_status finish(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_AUTO_FREE struct clocks *clocks = PPU_TAKE(recording->state);
    bool has_failed = ferror(clocks->log);
    if (fclose(clocks->log) != 0 || has_failed) {
        return ppu_fail(err, PPU_FAILED, "check that TMPDIR has room", "cannot write %s/clocks",
                        recording->folder);
    }
    PPU_AUTO_BUFFER processes = {0};
    PPU_TRY(report(recording, &processes, err));
    mark(&recording->usage, ppu_buffer_bytes(&processes));
    PPU_TRY(ppu_recording_collect_as(recording, "*.cpu", "cpu", &recording->files, err));
    return collect_heap(recording, err);
}

const struct ppu_recorder ppu_node_recorder = {
    .name = "node",
    .language = "nodejs",
    .has_heap = true,
    .blind_spots = "the node recorder misses other programs, a Node with its own NODE_OPTIONS or "
                   "with --permission, and a thread that is ended while it is busy",
    .looks_each_period = true,
    .claims = claims,
    .start = start,
    .visit = visit,
    .finish = finish};
