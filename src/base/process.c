#include "base/process.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_STDERR = 64 * 1024, CHUNK = 64 * 1024, POLL_MILLISECONDS = 50, STATUS_FD = 3 };

static size_t count_entries(const char *const *list)
{
    size_t count = 0;
    while (list && list[count]) {
        count++;
    }
    return count;
}

static bool is_changed(const char *entry, const char *const *changes)
{
    for (; changes && *changes; changes++) {
        size_t size = strcspn(*changes, "=");
        if (strncmp(entry, *changes, size) == 0 && entry[size] == '=') {
            return true;
        }
    }
    return false;
}

const char **ppu_process_environment(const char *const *changes)
{
    const char *const *ours = (const char *const *)environ;
    const char **merged =
        ppu_calloc(count_entries(ours) + count_entries(changes) + 1, sizeof *merged);
    size_t count = 0;
    for (; merged && ours && *ours; ours++) {
        if (!is_changed(*ours, changes)) {
            merged[count++] = *ours;
        }
    }
    for (; merged && changes && *changes; changes++) {
        if (strchr(*changes, '=')) {
            merged[count++] = *changes;
        }
    }
    return merged;
}

static int redirect(posix_spawn_file_actions_t *actions, int from, int to)
{
    if (from == PPU_STREAM_INHERIT) {
        return 0;
    }
    return from == PPU_STREAM_NULL
               ? posix_spawn_file_actions_addopen(actions, to, "/dev/null", O_RDWR, 0)
               : posix_spawn_file_actions_adddup2(actions, from, to);
}

/* `status_fd`, unless it is PPU_STREAM_INHERIT, becomes the child's STATUS_FD. */
static ppu_status spawn(const struct ppu_command *command, int status_fd, pid_t *pid,
                        struct ppu_error *err)
{
    PPU_AUTO_FREE const char **environment = ppu_process_environment(command->env);
    if (!environment) {
        return ppu_out_of_memory(err);
    }
    sigset_t none;
    sigset_t ignored_here;
    sigemptyset(&none);
    sigemptyset(&ignored_here);
    sigaddset(&ignored_here, SIGPIPE);
    sigaddset(&ignored_here, SIGXFSZ);
    sigaddset(&ignored_here, SIGCHLD);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &ignored_here);
    posix_spawnattr_setflags(&attributes,
                             (short)(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                     (command->own_group ? POSIX_SPAWN_SETPGROUP : 0)));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int code = redirect(&actions, command->stdin_fd, STDIN_FILENO);
    code = code ? code : redirect(&actions, command->stdout_fd, STDOUT_FILENO);
    code = code ? code : redirect(&actions, command->stderr_fd, STDERR_FILENO);
    code = code ? code : redirect(&actions, status_fd, STATUS_FD);
    if (!code && command->folder) {
        code = posix_spawn_file_actions_addchdir_np(&actions, command->folder);
    }
    code = code ? code
                : posix_spawnp(pid, command->argv[0], &actions, &attributes,
                               (char *const *)command->argv, (char *const *)environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (code) {
        errno = code;
        ppu_error_set_errno(err, "cannot run %s", command->argv[0]);
        errno = code;
        return PPU_IO;
    }
    return PPU_OK;
}

ppu_status ppu_process_start(const struct ppu_command *command, pid_t *pid, struct ppu_error *err)
{
    return spawn(command, PPU_STREAM_INHERIT, pid, err);
}

static int shell_status(int status)
{
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int ppu_process_wait(pid_t pid)
{
    int status = 0;
    while (waitpid(pid, &status, 0) < 0) {
        if (errno != EINTR) {
            return -1;
        }
    }
    return shell_status(status);
}

/* Both ends of a pipe for each of stdin, stdout, stderr and STATUS_FD; -1 where there is none. */
struct pipes {
    int ours[STATUS_FD + 1];
    int theirs[STATUS_FD + 1];
};

static void close_pipes(struct pipes *pipes)
{
    for (size_t i = 0; i <= STATUS_FD; i++) {
        ppu_fd_close(&pipes->ours[i]);
        ppu_fd_close(&pipes->theirs[i]);
    }
}

static ppu_status open_pipe(struct pipes *pipes, int stream, int *child_fd, struct ppu_error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return ppu_fail_errno(err, "cannot open a pipe");
    }
    pipes->ours[stream] = ends[stream == STDIN_FILENO];
    *child_fd = pipes->theirs[stream] = ends[stream != STDIN_FILENO];
    fcntl(pipes->ours[stream], F_SETFL, O_NONBLOCK);
    return PPU_OK;
}

/* A library may not change the handling of SIGPIPE, so hold it back for this thread only. */
static void feed(int *fd, struct ppu_bytes *input)
{
    sigset_t broken_pipe;
    sigset_t before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    ssize_t written = write(*fd, input->data, input->size);
    bool broken = written < 0 && errno != EAGAIN && errno != EINTR;
    sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    *input = ppu_bytes_skip(*input, written > 0 ? (size_t)written : 0);
    if (broken || input->size == 0) {
        ppu_fd_close(fd);
    }
}

static void drain(int *fd, struct ppu_buffer *into, size_t most)
{
    char chunk[CHUNK];
    ssize_t got = read(*fd, chunk, sizeof chunk);
    if (got > 0 && into->size < most) {
        ppu_buffer_append(into, chunk, (size_t)got);
    } else if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) {
        ppu_fd_close(fd);
    }
}

/* Moves what is ready. Returns whether anything was. */
static bool pump(struct pipes *pipes, const struct ppu_exchange *exchange, struct ppu_bytes *input,
                 int milliseconds)
{
    struct pollfd watched[3] = {{.fd = pipes->ours[0], .events = POLLOUT},
                                {.fd = pipes->ours[1], .events = POLLIN},
                                {.fd = pipes->ours[2], .events = POLLIN}};
    if (poll(watched, 3, milliseconds) <= 0) {
        return false;
    }
    if (watched[0].revents) {
        feed(&pipes->ours[0], input);
    }
    if (watched[1].revents && exchange->output) {
        drain(&pipes->ours[1], exchange->output, SIZE_MAX);
    }
    if (watched[2].revents && exchange->errors) {
        drain(&pipes->ours[2], exchange->errors, MOST_STDERR);
    }
    return true;
}

/* A host that ignores or handles SIGCHLD may take the exit status before we can. */
static bool may_lose_exit_status(void)
{
    struct sigaction action;
    sigaction(SIGCHLD, NULL, &action);
    return action.sa_handler != SIG_DFL || (action.sa_flags & SA_NOCLDWAIT);
}

/* Starts the command under a shell that only waits for it, and writes its exit status to a pipe.
 * The words reach the command as they are. */
static ppu_status start_reporting(const struct ppu_command *command, struct pipes *pipes,
                                  pid_t *pid, struct ppu_error *err)
{
    static const char *const reporter[] = {"/bin/sh", "-c", "(exec \"$@\" 3>&-); echo $? >&3",
                                           "sh"};
    size_t count = count_entries(command->argv);
    PPU_AUTO_FREE const char **argv = ppu_calloc(PPU_COUNT(reporter) + count + 1, sizeof *argv);
    if (!argv) {
        return ppu_out_of_memory(err);
    }
    memcpy(argv, reporter, sizeof reporter);
    memcpy(argv + PPU_COUNT(reporter), command->argv, count * sizeof *argv);
    struct ppu_command wrapped = *command;
    wrapped.argv = argv;
    int status_fd = -1;
    PPU_TRY(open_pipe(pipes, STATUS_FD, &status_fd, err));
    return spawn(&wrapped, status_fd, pid, err);
}

/* Sets `*exit_status` once the child has ended. */
static ppu_status check_exit(pid_t pid, const struct pipes *pipes, int *exit_status,
                             struct ppu_error *err)
{
    int status = 0;
    pid_t reaped = waitpid(pid, &status, WNOHANG);
    if (reaped == 0 || (reaped < 0 && errno != ECHILD)) {
        return PPU_OK;
    }
    char report[8] = "";
    if (pipes->ours[STATUS_FD] >= 0 &&
        read(pipes->ours[STATUS_FD], report, sizeof report - 1) > 0) {
        *exit_status = (int)strtol(report, NULL, 10);
        return PPU_OK;
    }
    if (reaped == pid) {
        *exit_status = shell_status(status);
        return PPU_OK;
    }
    *exit_status = EXIT_FAILURE;
    return ppu_fail(err, PPU_FAILED, NULL,
                    "its exit status is unknown, since another part of this program took it");
}

/* The child's exit ends the exchange, even if a grandchild holds the pipes open. */
static ppu_status converse(pid_t pid, struct pipes *pipes, const struct ppu_exchange *exchange,
                           int *exit_status, struct ppu_error *err)
{
    int64_t deadline = exchange->timeout ? ppu_clock_steady() + exchange->timeout : INT64_MAX;
    struct ppu_bytes input = exchange->input;
    for (;;) {
        bool exited = *exit_status >= 0;
        bool open = pipes->ours[0] >= 0 || pipes->ours[1] >= 0 || pipes->ours[2] >= 0;
        bool moved = pump(pipes, exchange, &input, exited ? 0 : open ? POLL_MILLISECONDS : 2);
        if (exchange->output) {
            PPU_TRY(ppu_buffer_check(exchange->output, err));
            if (exchange->output_limit && exchange->output->size > exchange->output_limit) {
                return ppu_fail(err, PPU_LIMIT, NULL, "its output is over the limit of %zu bytes",
                                exchange->output_limit);
            }
        }
        if (exited && !moved) {
            return PPU_OK;
        }
        if (exchange->while_waiting) {
            exchange->while_waiting(exchange->context);
        }
        PPU_TRY(ppu_cancel_check(exchange->cancel, err));
        if (ppu_clock_steady() > deadline) {
            return ppu_fail(err, PPU_FAILED, NULL, "it did not finish within %.3g s",
                            (double)exchange->timeout / (double)PPU_SECOND);
        }
        if (!exited) {
            PPU_TRY(check_exit(pid, pipes, exit_status, err));
        }
    }
}

ppu_status ppu_process_run(const struct ppu_command *command, const struct ppu_exchange *exchange,
                           int *exit_status, struct ppu_error *err)
{
    PPU_AUTO(close_pipes) struct pipes pipes = {{-1, -1, -1, -1}, {-1, -1, -1, -1}};
    struct ppu_command piped = *command;
    if (exchange->input.size) {
        PPU_TRY(open_pipe(&pipes, STDIN_FILENO, &piped.stdin_fd, err));
    } else if (piped.stdin_fd == PPU_STREAM_INHERIT) {
        piped.stdin_fd = PPU_STREAM_NULL;
    }
    if (exchange->output) {
        PPU_TRY(open_pipe(&pipes, STDOUT_FILENO, &piped.stdout_fd, err));
    }
    if (exchange->errors) {
        PPU_TRY(open_pipe(&pipes, STDERR_FILENO, &piped.stderr_fd, err));
    }
    pid_t pid;
    bool needs_reporter = may_lose_exit_status() && ppu_program_find(command->argv[0], NULL);
    piped.own_group |= needs_reporter; /* So that it can be ended along with the reporter. */
    if (needs_reporter) {
        PPU_TRY(start_reporting(&piped, &pipes, &pid, err));
    } else {
        PPU_TRY(ppu_process_start(&piped, &pid, err));
    }
    for (size_t i = 0; i <= STATUS_FD; i++) {
        ppu_fd_close(&pipes.theirs[i]);
    }
    *exit_status = -1;
    ppu_status status = converse(pid, &pipes, exchange, exit_status, err);
    if (status != PPU_OK) {
        if (*exit_status < 0) {
            kill(piped.own_group ? -pid : pid, SIGKILL);
            *exit_status = ppu_process_wait(pid);
        }
        ppu_error_prefix(err, "%s", command->argv[0]);
    }
    return status;
}

ppu_status ppu_words_split(const char *text, struct ppu_names *words, struct ppu_error *err)
{
    static const char blanks[] = " \t\r\n";
    while (*(text += strspn(text, blanks))) {
        PPU_AUTO_BUFFER word = {0};
        char quote = '\0';
        for (; *text && (quote || !strchr(blanks, *text)); text++) {
            if (*text == quote) {
                quote = '\0';
            } else if (!quote && (*text == '"' || *text == '\'')) {
                quote = *text;
            } else {
                text += *text == '\\' && text[1] &&
                        (!quote || (quote == '"' && strchr("\"\\$", text[1])));
                ppu_buffer_putc(&word, *text);
            }
        }
        if (quote) {
            return ppu_fail(err, PPU_USAGE, NULL, "a %c is not closed", quote);
        }
        if (!ppu_names_add(words, ppu_buffer_text(&word)) || word.failed) {
            return ppu_out_of_memory(err);
        }
    }
    if (words->count == 0) {
        return ppu_fail(err, PPU_USAGE, NULL, "the command is empty");
    }
    return ppu_names_terminate(words) ? PPU_OK : ppu_out_of_memory(err);
}

static bool is_program(const char *candidate, struct ppu_buffer *path)
{
    struct stat info;
    bool found =
        stat(candidate, &info) == 0 && S_ISREG(info.st_mode) && access(candidate, X_OK) == 0;
    if (found && path) {
        ppu_buffer_puts(path, candidate);
    }
    return found;
}

bool ppu_program_find(const char *name, struct ppu_buffer *path)
{
    if (strchr(name, '/')) {
        return is_program(name, path);
    }
    const char *search = ppu_env("PATH");
    for (struct ppu_bytes rest = ppu_bytes_of(search ? search : "/bin:/usr/bin"); rest.size;) {
        struct ppu_bytes folder = ppu_bytes_cut(&rest, ':');
        folder = folder.size ? folder : PPU_LITERAL(".");
        if (is_program(ppu_path_of("%.*s/%s", (int)folder.size, folder.data, name).text, path)) {
            return true;
        }
    }
    return false;
}
