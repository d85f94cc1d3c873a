#include "capture/child.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define ECHO_TIME (100 * PPU_MILLISECOND)

enum { NOT_EXECUTABLE = 126, NOT_FOUND = 127 };

static const int forwarded[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
static atomic_int forward_to;
static atomic_bool was_signalled;

/* Runs between fork and exec in a process that had threads: no locks, no allocation. */
static _Noreturn void wait_and_execute(int gate, const char *const *argv, const char **environment)
{
    static const int changed_here[] = {SIGINT, SIGTERM, SIGPIPE, SIGXFSZ};
    for (size_t i = 0; i < PPU_COUNT(changed_here); i++) {
        signal(changed_here[i], SIG_DFL);
    }
    char go = 0;
    if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
        execvpe(argv[0], (char *const *)argv, (char *const *)environment);
        int code = errno;
        send(gate, &code, sizeof code, MSG_NOSIGNAL);
        _exit(code == ENOENT ? NOT_FOUND : NOT_EXECUTABLE);
    }
    _exit(NOT_EXECUTABLE);
}

ppu_status ppu_child_hold(struct ppu_child *child, const char *const *argv, const char *const *env,
                          struct ppu_error *err)
{
    PPU_AUTO_FREE const char **environment = ppu_process_environment(env);
    if (!environment) {
        return ppu_out_of_memory(err);
    }
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return ppu_fail_errno(err, "cannot open a socket pair");
    }
    PPU_AUTO_FD theirs = ends[1];
    /* If it was left ignored, the kernel would discard the exit status. */
    signal(SIGCHLD, SIG_DFL);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        wait_and_execute(theirs, argv, environment);
    }
    if (pid < 0) {
        ppu_error_set_errno(err, "cannot start a process");
        close(ends[0]);
        return PPU_IO;
    }
    *child = (struct ppu_child){pid, ends[0]};
    return PPU_OK;
}

void ppu_child_abandon(struct ppu_child *child)
{
    if (child->pid) {
        kill(child->pid, SIGKILL);
        ppu_process_wait(child->pid);
        close(child->gate);
        *child = (struct ppu_child){0};
    }
}

static void forward(int signal_number, siginfo_t *info, void *context)
{
    (void)context;
    int saved_errno = errno;
    pid_t pid = atomic_load(&forward_to);
    /* The terminal sends its keys to the whole group, so the command has those already. */
    bool is_from_keyboard = info->si_code == SI_KERNEL && signal_number != SIGHUP;
    atomic_store(&was_signalled, true);
    if (pid && !is_from_keyboard) {
        kill(pid, signal_number);
    }
    errno = saved_errno;
}

static void start_forwarding(pid_t pid, struct sigaction *before)
{
    atomic_store(&forward_to, pid);
    struct sigaction action = {.sa_sigaction = forward, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; i < PPU_COUNT(forwarded); i++) {
        sigaction(forwarded[i], &action, &before[i]);
    }
}

static void stop_forwarding(const struct sigaction *before)
{
    atomic_store(&forward_to, 0);
    /* `timeout` signals us and then our group. The second must not stop the delivery. */
    if (atomic_exchange(&was_signalled, false)) {
        ppu_sleep(NULL, ECHO_TIME);
    }
    for (size_t i = 0; i < PPU_COUNT(forwarded); i++) {
        sigaction(forwarded[i], &before[i], NULL);
    }
}

static int64_t nanos_of(struct timeval time)
{
    return time.tv_sec * PPU_SECOND + time.tv_usec * PPU_MICROSECOND;
}

static void reap(struct ppu_child *child, struct ppu_child_outcome *outcome)
{
    int status = 0;
    struct rusage usage = {0};
    (void)TEMP_FAILURE_RETRY(wait4(child->pid, &status, 0, &usage));
    outcome->signal_number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    outcome->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    outcome->cpu_nanos = nanos_of(usage.ru_utime) + nanos_of(usage.ru_stime);
    close(child->gate);
    *child = (struct ppu_child){0};
}

ppu_status ppu_child_run(struct ppu_child *child, struct ppu_child_outcome *outcome,
                         const struct ppu_cancel *cancel, struct ppu_error *err)
{
    struct sigaction before[PPU_COUNT(forwarded)];
    start_forwarding(child->pid, before);
    if (ppu_cancel_check(cancel, err) != PPU_OK) {
        stop_forwarding(before);
        return PPU_INTERRUPTED;
    }
    int64_t start = ppu_clock_steady();
    send(child->gate, "", 1, MSG_NOSIGNAL);
    int code = 0;
    bool failed = TEMP_FAILURE_RETRY(read(child->gate, &code, sizeof code)) == sizeof code;
    /* Not reaped yet, so that no signal can go to another owner of its id. */
    (void)TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)child->pid, &(siginfo_t){0}, WEXITED | WNOWAIT));
    outcome->wall_nanos = ppu_clock_steady() - start;
    stop_forwarding(before);
    reap(child, outcome);
    errno = code;
    return failed ? ppu_fail_errno(err, "cannot run it") : PPU_OK;
}
