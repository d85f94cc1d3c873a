#include "capture/tunnel.h"

#include "base/file.h"
#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GRACE_MILLISECONDS = 1000, POLL_MILLISECONDS = 5, LAST_WORDS = 400 };

PPU_NAMED_ARRAY(words, const char *);

static const char *target_of(const struct ppu_tunnel_options *options)
{
    return options->server ? options->server : options->ssh ? options->ssh : options->kubectl;
}

size_t ppu_tunnel_count_ways(const struct ppu_tunnel_options *options)
{
    return (options->server ? 1u : 0u) + (options->ssh ? 1u : 0u) + (options->kubectl ? 1u : 0u);
}

ppu_status ppu_tunnel_check(const struct ppu_tunnel_options *options, struct ppu_error *err)
{
    const char *target = target_of(options);
    if (options->remote_port > UINT16_MAX) {
        return ppu_fail(err, PPU_USAGE, NULL, "-remote_port must be at most %d", UINT16_MAX);
    }
    if (target && *target == '-') {
        return ppu_fail(err, PPU_USAGE, "pass options with -tunnel_arg",
                        "the tunnel's target \"%s\" looks like an option", target);
    }
    if (!target && options->arguments.count) {
        return ppu_fail(err, PPU_USAGE, NULL, "-tunnel_arg needs -server, -ssh or -kubectl");
    }
    return PPU_OK;
}

static ppu_status find_free_port(unsigned *port, struct ppu_error *err)
{
    PPU_AUTO_FD probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    if (probe < 0 || bind(probe, (struct sockaddr *)&address, size) != 0 ||
        getsockname(probe, (struct sockaddr *)&address, &size) != 0) {
        return ppu_fail_errno(err, "cannot find a free port");
    }
    *port = ntohs(address.sin_port);
    return PPU_OK;
}

/* `more` ends with NULL. False when out of memory. */
static bool add_words(struct words *words, const char *const *more)
{
    while (*more && PPU_PUSH(*words, *more)) {
        more++;
    }
    return !*more;
}

#define ADD(...) add_words(argv, (const char *[]){__VA_ARGS__, NULL})

static bool add_own_arguments(const struct ppu_tunnel_options *options, struct words *argv)
{
    size_t i = 0;
    while (i < options->arguments.count && ADD(options->arguments.items[i])) {
        i++;
    }
    return i == options->arguments.count;
}

/* In a group of its own, ssh cannot ask at the terminal. A shared master connection would keep the
 * port open after us. */
static bool add_ssh_options(const char *ports, struct words *argv)
{
    return ADD("-N", "-o", "BatchMode=yes", "-o", "ExitOnForwardFailure=yes", "-o",
               "ControlPath=none", "-L", ports);
}

static bool spell_command(const struct ppu_tunnel_options *options, const char *ports,
                          struct words *argv)
{
    if (options->server) {
        return ADD("gcloud", "compute", "ssh", options->server) &&
               add_own_arguments(options, argv) && ADD("--") && add_ssh_options(ports, argv);
    }
    if (options->ssh) {
        return ADD("ssh") && add_own_arguments(options, argv) && add_ssh_options(ports, argv) &&
               ADD("--", options->ssh);
    }
    return ADD("kubectl", "port-forward") && add_own_arguments(options, argv) &&
           ADD(options->kubectl, ports);
}

/* The lifeline closes however we end, kill -9 included. PR_SET_PDEATHSIG would reach gcloud, but
 * not the ssh that it starts. This runs after a fork with threads: no locks, no allocation. */
static _Noreturn void watch(int lifeline, pid_t group)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    /* As a member it also keeps the group's id from being reused. */
    setpgid(0, group);
    dup2(lifeline, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    char nothing;
    (void)TEMP_FAILURE_RETRY(read(STDIN_FILENO, &nothing, 1));
    kill(-group, SIGTERM);
    poll(NULL, 0, GRACE_MILLISECONDS);
    kill(-group, SIGKILL);
    _exit(0);
}

static ppu_status start_watchdog(struct ppu_tunnel *tunnel, struct ppu_error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return ppu_fail_errno(err, "cannot open a pipe");
    }
    PPU_AUTO_FD theirs = ends[0];
    tunnel->lifeline = ends[1];
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[1]);
        watch(theirs, tunnel->leader);
    }
    tunnel->watchdog = PPU_MAX(pid, 0);
    return pid > 0 ? PPU_OK : ppu_fail_errno(err, "cannot start a process");
}

ppu_status ppu_tunnel_open(const struct ppu_tunnel_options *options, struct ppu_tunnel *tunnel,
                           struct ppu_error *err)
{
    const char *program = options->server ? "gcloud" : options->ssh ? "ssh" : "kubectl";
    unsigned port = tunnel->port;
    ppu_tunnel_close(tunnel);
    *tunnel = (struct ppu_tunnel){.program = program, .port = port, .log = -1, .lifeline = -1};
    if (!port) {
        PPU_TRY(find_free_port(&tunnel->port, err));
    }
    PPU_TRY(ppu_file_open_unlinked(&tunnel->log, err));
    char ports[64];
    snprintf(ports, sizeof ports, "%s%u:%s%zu", options->kubectl ? "" : "127.0.0.1:", tunnel->port,
             options->kubectl ? "" : "localhost:", options->remote_port);
    PPU_AUTO_ARRAY struct words argv = {0};
    if (!spell_command(options, ports, &argv) || !PPU_PUSH(argv, NULL)) {
        return ppu_out_of_memory(err);
    }
    struct ppu_command command = {.argv = argv.items,
                                  .env = options->hidden_variables,
                                  .stdin_fd = PPU_STREAM_NULL,
                                  .stdout_fd = tunnel->log,
                                  .stderr_fd = tunnel->log,
                                  .own_group = true};
    pid_t leader = 0;
    if (ppu_process_start(&command, &leader, err) != PPU_OK) {
        ppu_error_hint(err, "install %s, or reach the components directly with -url", program);
        return err->status;
    }
    tunnel->leader = leader;
    return start_watchdog(tunnel, err);
}

bool ppu_tunnel_has_opened(struct ppu_tunnel *tunnel)
{
    PPU_AUTO_FD probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)tunnel->port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    tunnel->has_opened =
        tunnel->has_opened || connect(probe, (struct sockaddr *)&address, sizeof address) == 0;
    return tunnel->has_opened;
}

bool ppu_tunnel_has_ended(const struct ppu_tunnel *tunnel)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)tunnel->leader, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid != 0;
}

void ppu_tunnel_explain(const struct ppu_tunnel *tunnel, struct ppu_error *failure)
{
    char text[LAST_WORDS];
    struct stat info;
    ssize_t size =
        tunnel->leader && fstat(tunnel->log, &info) == 0
            ? pread(tunnel->log, text, sizeof text, PPU_MAX(info.st_size - LAST_WORDS, 0))
            : 0;
    for (ssize_t i = 0; i < size; i++) {
        text[i] = (char)(ppu_is_space(text[i]) ? ' ' : text[i]);
    }
    struct ppu_bytes said = ppu_bytes_trim((struct ppu_bytes){text, (size_t)PPU_MAX(size, 0)});
    if (said.size) {
        ppu_error_set(failure, failure->status, failure->hint, "%s; %s said: %.*s",
                      failure->message, tunnel->program, (int)said.size, said.data);
    }
}

void ppu_tunnel_close(struct ppu_tunnel *tunnel)
{
    if (tunnel->leader) {
        kill(-tunnel->leader, SIGTERM);
        for (int waited = 0; waited < GRACE_MILLISECONDS && !ppu_tunnel_has_ended(tunnel);
             waited += POLL_MILLISECONDS) {
            poll(NULL, 0, POLL_MILLISECONDS);
        }
        kill(-tunnel->leader, SIGKILL);
        if (tunnel->watchdog) {
            kill(tunnel->watchdog, SIGKILL);
            ppu_process_wait(tunnel->watchdog);
        }
        ppu_process_wait(tunnel->leader);
    }
    if (tunnel->program) {
        ppu_fd_close(&tunnel->log);
        ppu_fd_close(&tunnel->lifeline);
    }
    *tunnel = (struct ppu_tunnel){0};
}
