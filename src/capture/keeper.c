/* All of this runs after a fork: no locks, no allocation. */
#include "capture/keeper.h"

#include "base/clock.h"
#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Within this time, a signal to us and one to the group count as the same. */
#define SAME_SIGNAL (500 * PPU_MILLISECOND)

enum { NOT_EXECUTABLE = 126, NOT_FOUND = 127, LINE = STDIN_FILENO, ECHO_MILLISECONDS = 50 };

struct keeper {
    pid_t command;
    int signals;
    int64_t heard_at[NSIG];
};

/* Where stderr goes to the same place it comes along, so that their lines stay in order. */
static void redirect_output(int output)
{
    struct stat out, errors;
    if (fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
        out.st_dev == errors.st_dev && out.st_ino == errors.st_ino) {
        dup2(output, STDERR_FILENO);
    }
    dup2(output, STDOUT_FILENO);
}

static _Noreturn void wait_and_execute(const struct ppu_keeper_task *task, const sigset_t *mask)
{
    close(task->line);
    if (task->output) {
        redirect_output(task->output);
    }
    for (int number = 1; number < NSIG; number++) {
        signal(number, task->ignored_signals >> (number - 1) & 1 ? SIG_IGN : SIG_DFL);
    }
    sigprocmask(SIG_SETMASK, mask, NULL);
    char go = 0;
    if (TEMP_FAILURE_RETRY(read(task->gate, &go, 1)) == 1) {
        execvpe(task->argv[0], (char *const *)task->argv, (char *const *)task->environment);
        int code = errno;
        send(task->gate, &code, sizeof code, MSG_NOSIGNAL);
        _exit(code == ENOENT ? NOT_FOUND : NOT_EXECUTABLE);
    }
    _exit(NOT_EXECUTABLE);
}

/* A `pkill pprof-upload` that reached both of us would look like a signal to the group. */
static void change_name(void)
{
    prctl(PR_SET_NAME, "ppu-keeper");
    int arguments = open("/proc/self/cmdline", O_RDONLY);
    char chunk[512];
    size_t total = 0;
    for (ssize_t size; (size = read(arguments, chunk, sizeof chunk)) > 0;) {
        total += (size_t)size;
    }
    memset(program_invocation_name, 0, total);
    close(arguments);
}

static void hear_signals(struct keeper *keeper)
{
    for (struct signalfd_siginfo info; read(keeper->signals, &info, sizeof info) > 0;) {
        keeper->heard_at[info.ssi_signo] = ppu_clock_steady();
    }
}

static void pass_on(struct keeper *keeper, int number)
{
    /* `timeout` signals us first, and then the group. */
    poll(NULL, 0, ECHO_MILLISECONDS);
    hear_signals(keeper);
    bool went_to_group = ppu_clock_steady() - keeper->heard_at[number] < SAME_SIGNAL;
    if (!went_to_group || getpgid(keeper->command) != getpgrp()) {
        kill(keeper->command, number);
    }
}

/* Reaps all that have ended. True if the command is among them. */
static bool reap(const struct keeper *keeper, struct ppu_keeper_report *report)
{
    bool has_ended = false;
    pid_t pid;
    for (int status; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        has_ended |= pid == keeper->command;
        report->wait_status = pid == keeper->command ? status : report->wait_status;
    }
    getrusage(RUSAGE_CHILDREN, &report->usage);
    report->has_survivors = pid == 0;
    return has_ended;
}

static void serve(struct keeper *keeper, struct ppu_keeper_report *report)
{
    struct pollfd waits[] = {{LINE, POLLIN, 0}, {keeper->signals, POLLIN, 0}};
    while (!reap(keeper, report)) {
        poll(waits, PPU_COUNT(waits), -1);
        hear_signals(keeper);
        unsigned char number = 0;
        if (waits[0].revents && read(LINE, &number, 1) == 1) {
            pass_on(keeper, number);
        } else if (waits[0].revents) {
            waits[0].fd = -1;
        }
    }
}

static _Noreturn void outlast_survivors(const char *folder)
{
    bool removes = false;
    for (unsigned char request; read(LINE, &request, 1) == 1;) {
        removes |= request == PPU_KEEPER_REMOVE_FOLDER;
    }
    if (removes && chdir("/") == 0) {
        while (wait(NULL) > 0) {
        }
        execve("/bin/rm", (char *const *)(const char *[]){"rm", "-rf", "--", folder, NULL},
               (char *[]){NULL});
    }
    _exit(0);
}

_Noreturn void ppu_keeper_main(const struct ppu_keeper_task *task, const sigset_t *mask)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct keeper keeper = {.command = fork()};
    if (keeper.command == 0) {
        wait_and_execute(task, mask);
    }
    if (keeper.command < 0) {
        _exit(NOT_EXECUTABLE);
    }
    dup2(task->line, LINE);
    closefrom(LINE + 1);
    change_name();
    sigset_t all;
    sigfillset(&all);
    keeper.signals = signalfd(-1, &all, SFD_NONBLOCK);
    send(LINE, &keeper.command, sizeof keeper.command, MSG_NOSIGNAL);
    struct ppu_keeper_report report = {0};
    serve(&keeper, &report);
    send(LINE, &report, sizeof report, MSG_NOSIGNAL);
    if (report.has_survivors) {
        outlast_survivors(task->folder);
    }
    _exit(0);
}
