/* Records with `perf record`, attached to a process, or to the command before that executes. */
#include "base/file.h"
#include "base/process.h"
#include "capture/inject.h"
#include "capture/native.h"
#include "symbolize/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LARGEST_STACK_COPY = 65528, LONGEST_LOG = 64 * 1024, ATTEMPTS = 5 };

ppu_status ppu_call_graph_check(const char *call_graph, struct ppu_error *err)
{
    struct ppu_bytes text = ppu_bytes_of(call_graph);
    if (!call_graph || ppu_bytes_is(text, "auto") || ppu_bytes_is(text, "fp") ||
        ppu_bytes_is(text, "dwarf")) {
        return PPU_OK;
    }
    const char *size = ppu_bytes_starts(text, "dwarf,") ? call_graph + strlen("dwarf,") : "";
    unsigned long bytes = strtoul(size, NULL, 10);
    if (*size != '0' && !size[strspn(size, "0123456789")] && bytes && bytes <= LARGEST_STACK_COPY) {
        return PPU_OK;
    }
    return ppu_fail(err, PPU_USAGE, "use auto, fp, dwarf, or dwarf,SIZE with up to 65528 bytes",
                    "-call_graph: there is no way called \"%s\"", call_graph);
}

static const char *call_graph_or(const struct ppu_recording *recording, const char *usual)
{
    const char *given = recording->options->call_graph;
    return given && strcmp(given, "auto") != 0 ? given : usual;
}

/* Go keeps frame pointers but has no tables that perf can unwind by; optimised C is the reverse. */
static ppu_status choose_call_graph(const struct ppu_recording *recording, const char **call_graph,
                                    struct ppu_error *err)
{
    PPU_AUTO_BUFFER path = {0};
    struct ppu_elf *elf = NULL;
    if (recording->target) {
        ppu_buffer_printf(&path, "/proc/%d/exe", recording->target->pid);
    }
    if (recording->target || ppu_program_find(recording->argv.items[0], &path)) {
        PPU_TRY(ppu_buffer_check(&path, err));
        PPU_TRY(ppu_elf_open(ppu_buffer_text(&path), PPU_LITERAL(""), &elf, err));
    }
    *call_graph = call_graph_or(recording, elf && elf->is_go ? "fp" : "dwarf");
    ppu_elf_free(elf);
    return PPU_OK;
}

/* One `perf record`. */
struct session {
    const char *call_graph;
    /* Rounds take turns between two names, since the next starts before the last one stops. */
    bool has_second_name;
    pid_t process;
    int control;
};

/* `ending` is "data" or "log". */
static struct ppu_path path_of(const struct ppu_recording *recording, const struct session *session,
                               const char *ending)
{
    return ppu_path_of("%s/%s.%s", recording->folder, session->has_second_name ? "perf2" : "perf",
                       ending);
}

/* Returns what perf has printed. */
static struct ppu_bytes read_log(const struct ppu_recording *recording,
                                 const struct session *session, struct ppu_buffer *log)
{
    struct ppu_error ignored;
    (void)!ppu_file_read(path_of(recording, session, "log").text, LONGEST_LOG, log, NULL, &ignored);
    return ppu_bytes_trim(ppu_buffer_bytes(log));
}

static ppu_status fail_with_log(const struct ppu_recording *recording,
                                const struct session *session, const char *what, const char *hint,
                                struct ppu_error *err)
{
    PPU_AUTO_BUFFER log = {0};
    struct ppu_bytes said = read_log(recording, session, &log);
    for (size_t i = 0; i < log.size; i++) {
        log.data[i] = (char)(log.data[i] == '\n' ? ' ' : log.data[i]);
    }
    return ppu_fail(err, PPU_FAILED, hint, "%s: %.*s", what, PPU_BYTES_ARG(said));
}

/* A new perf follows only the processes that it is given, and those that they start later. */
static void list_processes(struct ppu_recording *recording, struct ppu_buffer *flag)
{
    struct ppu_watch *watch = &recording->watch;
    if (!watch->has_begun) {
        ppu_buffer_printf(flag, "--pid=%d",
                          recording->target ? recording->target->pid : recording->child.pid);
        return;
    }
    pthread_mutex_lock(&watch->lock);
    ppu_tree_look(&watch->tree, NULL, NULL);
    ppu_buffer_printf(flag, "--pid=%d", recording->child.pid);
    for (size_t i = 2; i < watch->tree.processes.count; i++) {
        ppu_buffer_printf(flag, ",%d", watch->tree.processes.items[i]->id);
    }
    pthread_mutex_unlock(&watch->lock);
}

static ppu_status spawn_perf(struct ppu_recording *recording, struct session *session, int control,
                             struct ppu_error *err)
{
    struct ppu_path data = path_of(recording, session, "data");
    struct ppu_path log_path = path_of(recording, session, "log");
    char rate[32];
    snprintf(rate, sizeof rate, "--freq=%zu", recording->hz);
    PPU_AUTO_BUFFER processes = {0};
    list_processes(recording, &processes);
    PPU_TRY(ppu_buffer_check(&processes, err));
    unlink(data.text);
    PPU_AUTO_FD log = open(log_path.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (log < 0) {
        return ppu_fail_errno(err, "cannot create %s", log_path.text);
    }
    /* cpu-clock counts in nanoseconds, and works in virtual machines. Without the --no flags perf
     * fills ~/.debug, and takes a second to stop. In its own group it does not get a Ctrl-C. */
    struct ppu_command command = {
        .argv = (const char *[]){"perf", "record", "--event=cpu-clock", rate, "--call-graph",
                                 session->call_graph, ppu_buffer_text(&processes), "--output",
                                 data.text, "--no-buildid", "--no-buildid-cache", "--no-bpf-event",
                                 "--delay=-1", "--control=fd:0,0", NULL},
        .env = (const char *[]){"PERF_CONFIG=/dev/null", "LC_ALL=C", NULL},
        .stdin_fd = control,
        .stdout_fd = log,
        .stderr_fd = log,
        .own_group = true};
    return ppu_process_start(&command, &session->process, err);
}

static int stop_perf(struct session *session, int signal_number)
{
    kill(session->process, signal_number);
    int status = ppu_process_wait(session->process);
    ppu_fd_close(&session->control);
    return status;
}

/* perf answers once it is recording. That it does is also the test of whether it is permitted. */
static ppu_status attach(struct ppu_recording *recording, struct session *session,
                         struct ppu_error *err)
{
    int theirs = -1;
    PPU_TRY(ppu_socket_pair(SOCK_STREAM, &session->control, &theirs, err));
    ppu_status status = spawn_perf(recording, session, theirs, err);
    close(theirs);
    if (status != PPU_OK) {
        ppu_fd_close(&session->control);
        return status;
    }
    static const char enable[] = "enable\n";
    char answer[8];
    send(session->control, enable, strlen(enable), MSG_NOSIGNAL);
    ssize_t size;
    do {
        size = read(session->control, answer, sizeof answer);
    } while (size < 0 && errno == EINTR && !ppu_cancel_requested(recording->cancel));
    if (size > 0) {
        return PPU_OK;
    }
    stop_perf(session, SIGKILL);
    PPU_TRY(ppu_cancel_check(recording->cancel, err));
    return fail_with_log(
        recording, session, "perf cannot record here",
        recording->target
            ? PPU_ATTACH_HINT
            : "it needs perf 5.10 or later, kernel.perf_event_paranoid at 2 or less, "
              "and in a container CAP_PERFMON; -profiler=gperftools needs none of these",
        err);
}

static ppu_status begin(struct ppu_recording *recording, struct session *session,
                        struct ppu_error *err)
{
    if (!ppu_program_find("perf", NULL)) {
        return ppu_fail(err, PPU_FAILED, "install it (Debian: linux-perf)", "perf is not in PATH");
    }
    if (!recording->target) {
        PPU_TRY(ppu_recording_hold(recording, err));
    }
    ppu_status status = attach(recording, session, err);
    if (status != PPU_OK) {
        ppu_child_free(&recording->child);
    }
    return status;
}

ppu_status ppu_perf_prepare_runner(struct ppu_recording *recording, const char *usual_call_graph,
                                   struct ppu_error *err)
{
    struct session session = {.call_graph = call_graph_or(recording, usual_call_graph)};
    PPU_TRY(begin(recording, &session, err));
    stop_perf(&session, SIGKILL);
    ppu_child_free(&recording->child);
    unlink(path_of(recording, &session, "data").text);
    PPU_TRY(ppu_inject_file(recording, "native.sh", ppu_inject_native_sh, err));
    PPU_TRY(ppu_inject_variable(recording, err, "PPU_RUN_HZ=%zu", recording->hz));
    return ppu_inject_variable(recording, err, "PPU_RUN_CALL_GRAPH=%s", session.call_graph);
}

ppu_status ppu_perf_collect_runs(struct ppu_recording *recording, struct ppu_error *err)
{
    size_t first = recording->files.count;
    PPU_TRY(ppu_recording_collect(recording, "perf-*", &recording->files, err));
    /* Each file is named after perf's own process, which stays left out. */
    for (size_t i = first; i < recording->files.count; i++) {
        pid_t perf = ppu_process_of_file(recording->files.items[i]);
        ppu_usage_mark_descendants(&recording->usage, perf, PPU_ROLE_SAMPLED);
    }
    return PPU_OK;
}

static ppu_status start(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_AUTO_FREE struct session *session = ppu_calloc(1, sizeof *session);
    if (!session) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(choose_call_graph(recording, &session->call_graph, err));
    PPU_TRY(begin(recording, session, err));
    const char *call_graph = session->call_graph;
    recording->state = PPU_TAKE(session);
    ppu_detail(recording->notes, "perf unwinds by %s", call_graph);
    recording->unwinding_advice =
        strcmp(call_graph, "fp") == 0
            ? "for C, C++ and Rust, try -call_graph=dwarf, or build with frame pointers"
            : "try -call_graph=fp for Go and JIT code, or dwarf,65528 for large stack frames";
    return PPU_OK;
}

static void relay_log(const struct ppu_recording *recording, const struct session *session)
{
    PPU_AUTO_BUFFER log = {0};
    for (struct ppu_bytes rest = read_log(recording, session, &log); rest.size;) {
        struct ppu_bytes line = ppu_bytes_trim(ppu_bytes_cut(&rest, '\n'));
        enum ppu_note_level level = ppu_bytes_contains(line, " lost ")      ? PPU_NOTE_WARNING
                                    : ppu_bytes_contains(line, "hrottling") ? PPU_NOTE_CHANGE
                                                                            : PPU_NOTE_DETAIL;
        if (line.size) {
            ppu_tell(recording->notes, level, "perf: %.*s", PPU_BYTES_ARG(line));
        }
    }
}

static ppu_status collect(struct ppu_recording *recording, struct session *session,
                          struct ppu_error *err)
{
    /* Having written its file, perf ends by the signal that stopped it. */
    int status = stop_perf(session, SIGTERM);
    if (status != 0 && status != 128 + SIGTERM) {
        return fail_with_log(recording, session, "perf failed while it recorded", NULL, err);
    }
    relay_log(recording, session);
    struct ppu_path data = path_of(recording, session, "data");
    return ppu_names_add(&recording->files, data.text) ? PPU_OK : ppu_out_of_memory(err);
}

/* perf's own --switch-output does not tell the next file what forked workers have mapped. */
static ppu_status cut(struct ppu_recording *recording, struct ppu_error *err)
{
    struct session *current = recording->state, last = *current;
    struct session next = {last.call_graph, .has_second_name = !last.has_second_name};
    /* perf refuses to start if one of its processes has just ended. */
    ppu_status status = PPU_FAILED;
    for (int attempt = 0; status == PPU_FAILED && attempt < ATTEMPTS; attempt++) {
        status = attach(recording, &next, err);
    }
    PPU_TRY(status);
    *current = next;
    kill(last.process, SIGTERM);
    status = ppu_recording_end_round(recording, err);
    return collect(recording, &last, status == PPU_OK ? err : &(struct ppu_error){0}) == PPU_OK
               ? status
               : err->status;
}

static ppu_status finish(struct ppu_recording *recording, struct ppu_error *err)
{
    PPU_AUTO_FREE struct session *session = PPU_TAKE(recording->state);
    return collect(recording, session, err);
}

const struct ppu_recorder ppu_perf_recorder = {
    .name = "perf",
    .role = PPU_ROLE_SAMPLED,
    .blind_spots =
        "perf misses processes that are shorter than one sampling period and, without privileges, "
        "time in the kernel",
    .start = start,
    .cut = cut,
    .finish = finish};
