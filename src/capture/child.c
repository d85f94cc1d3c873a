#include "capture/child.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "capture/keeper.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define ECHO_TIME (100 * PPU_MILLISECOND)

static const int forwarded[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
static struct sigaction usual_actions[PPU_COUNT(forwarded)];
static atomic_int forward_by;
static atomic_bool was_signalled;

uint64_t ppu_signals_ignored(void)
{
    uint64_t ignored = 0;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN) {
            ignored |= UINT64_C(1) << (number - 1);
        }
    }
    return ignored;
}

ppu_status ppu_socket_pair(int type, int *ours, int *theirs, struct ppu_error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) != 0) {
        return ppu_fail_errno(err, "cannot open a socket pair");
    }
    *ours = ends[0];
    *theirs = ends[1];
    return PPU_OK;
}

static bool receive(int fd, void *message, size_t size)
{
    ssize_t received;
    do {
        /* A peer that ends with our requests unread gives one ECONNRESET, before its last words. */
        received = read(fd, message, size);
    } while (received < 0 && (errno == EINTR || errno == ECONNRESET));
    return received == (ssize_t)size;
}

static pid_t start_keeper(const struct ppu_keeper_task *task, int our_gate, int our_line)
{
    /* If SIGCHLD were left ignored, the kernel would discard the exit status. */
    signal(SIGCHLD, SIG_DFL);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0) {
        close(our_gate);
        close(our_line);
        ppu_keeper_main(task, &before);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pid;
}

ppu_status ppu_child_hold(struct ppu_child *child, const struct ppu_child_options *options,
                          struct ppu_error *err)
{
    PPU_AUTO_FREE const char **environment = ppu_process_environment(options->env);
    PPU_AUTO_FD gate = -1;
    PPU_AUTO_FD line = -1;
    PPU_AUTO_FD their_gate = -1;
    PPU_AUTO_FD their_line = -1;
    if (!environment) {
        return ppu_out_of_memory(err);
    }
    PPU_TRY(ppu_socket_pair(SOCK_SEQPACKET, &gate, &their_gate, err));
    PPU_TRY(ppu_socket_pair(SOCK_SEQPACKET, &line, &their_line, err));
    struct ppu_keeper_task task = {options->argv,   environment, options->ignored_signals,
                                   options->folder, their_gate,  their_line,
                                   options->output};
    pid_t keeper = start_keeper(&task, gate, line);
    if (keeper < 0) {
        return ppu_fail_errno(err, "cannot start a process");
    }
    ppu_fd_close(&their_line);
    pid_t pid = 0;
    if (!receive(line, &pid, sizeof pid)) {
        ppu_process_wait(keeper);
        return ppu_fail(err, PPU_IO, NULL, "cannot start a process");
    }
    *child = (struct ppu_child){.pid = pid, .keeper = keeper, .gate = gate, .line = line};
    gate = line = -1;
    return PPU_OK;
}

void ppu_child_bequeath_folder(const struct ppu_child *child)
{
    send(child->line, &(char){PPU_KEEPER_REMOVE_FOLDER}, 1, MSG_NOSIGNAL);
}

void ppu_child_free(struct ppu_child *child)
{
    if (child->keeper) {
        close(child->gate);
        close(child->line);
    }
    if (child->keeper && !child->has_survivors) {
        ppu_process_wait(child->keeper);
    }
    *child = (struct ppu_child){0};
}

static void forward(int signal_number)
{
    int saved_errno = errno;
    atomic_store(&was_signalled, true);
    send(atomic_load(&forward_by), &(char){(char)signal_number}, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    errno = saved_errno;
}

void ppu_child_start_forwarding(const struct ppu_child *child)
{
    atomic_store(&forward_by, child->line);
    struct sigaction action = {.sa_handler = forward, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < PPU_COUNT(forwarded); i++) {
        sigaction(forwarded[i], &action, &usual_actions[i]);
    }
}

void ppu_child_stop_forwarding(void)
{
    atomic_store(&forward_by, -1);
    /* The Ctrl-C that ended the command may still wait for a thread of ours that has not had a
     * turn. Changing the mask makes this thread take it now, so that it cannot stop the upload. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    /* `timeout` signals us and then our group. The second must not stop the delivery. */
    if (atomic_exchange(&was_signalled, false)) {
        ppu_sleep(NULL, ECHO_TIME);
    }
    for (size_t i = 0; i < PPU_COUNT(forwarded); i++) {
        sigaction(forwarded[i], &usual_actions[i], NULL);
    }
}

static int64_t nanos_of(struct timeval time)
{
    return time.tv_sec * PPU_SECOND + time.tv_usec * PPU_MICROSECOND;
}

ppu_status ppu_child_run(struct ppu_child *child, int64_t (*look)(void *context), void *context,
                         struct ppu_child_outcome *outcome, struct ppu_error *err)
{
    send(child->gate, "", 1, MSG_NOSIGNAL);
    int exec_errno = 0;
    receive(child->gate, &exec_errno, sizeof exec_errno);
    struct timespec pause;
    do {
        int64_t nanos = look(context);
        pause = nanos > 0 ? (struct timespec){nanos / PPU_SECOND, nanos % PPU_SECOND}
                          : (struct timespec){0};
    } while (ppoll(&(struct pollfd){child->line, POLLIN, 0}, 1, &pause, NULL) <= 0);
    struct ppu_keeper_report report;
    if (!receive(child->line, &report, sizeof report)) {
        return ppu_fail(err, PPU_FAILED, NULL, "its parent process was killed");
    }
    int status = report.wait_status;
    child->has_survivors = report.has_survivors;
    outcome->signal_number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    outcome->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    outcome->cpu_nanos = nanos_of(report.usage.ru_utime) + nanos_of(report.usage.ru_stime);
    errno = exec_errno;
    return exec_errno ? ppu_fail_errno(err, "cannot run it") : PPU_OK;
}
