/* Sets up the process, parses the command line, and runs the command. */
#include "capture/child.h"
#include "cli.h"

#include <fcntl.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <unistd.h>

/* Defined only under LeakSanitizer, whose check at exit _exit would skip. */
void __lsan_do_leak_check(void) __attribute__((weak)); /* NOLINT(bugprone-reserved-identifier) */

enum { KEPT_MEMORY = 32 * 1024 * 1024 };

static struct ppu_cancel interruption;

static void interrupt(int signal_number)
{
    ppu_cancel_request(&interruption, signal_number);
}

static void prepare_process(struct cli *cli)
{
    /* With a standard stream closed, the next file opened would take its number. */
    for (int fd = 0; fd >= 0 && fd <= STDERR_FILENO;) {
        fd = open("/dev/null", O_RDWR);
        if (fd > STDERR_FILENO) {
            close(fd);
        }
    }
    cli->settings.run.ignored_signals = ppu_signals_ignored();
    /* The first signal asks for a clean stop, and a second one ends the process. */
    struct sigaction stop = {.sa_handler = interrupt, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* libarchive spells the names in zip files by the locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    /* Reusing the memory of one input for the next saves most page faults. */
    mallopt(M_MMAP_THRESHOLD, KEPT_MEMORY / 8);
    mallopt(M_TRIM_THRESHOLD, KEPT_MEMORY);
    /* gRPC is to log nothing, and to resolve names as libcurl does. */
    static const char *const defaults[][2] = {{"GRPC_VERBOSITY", "NONE"},
                                              {"GRPC_DNS_RESOLVER", "native"}};
    for (size_t i = 0, set = 0; i < PPU_COUNT(defaults); i++) {
        if (!getenv(defaults[i][0]) && setenv(defaults[i][0], defaults[i][1], 0) == 0) {
            cli->own_variables[set++] = defaults[i][0];
        }
    }
}

static int dispatch(struct cli *cli, int argc, char **argv)
{
    struct ppu_error err;
    ppu_status status = cli_parse(cli, argc, argv, &err);
    if (status != PPU_OK) {
        bool is_run = cli->command->bit == CMD_RUN;
        int exit_status = outcome_tell(cli, is_run ? STDERR_FILENO : STDOUT_FILENO, status, &err);
        return is_run ? EXIT_RUN_FAILED : exit_status;
    }
    /* A closed terminal must not leave the base's checkout behind. */
    if (cli->settings.against.ref && !(cli->settings.run.ignored_signals >> (SIGHUP - 1) & 1)) {
        sigaction(SIGHUP, &(struct sigaction){.sa_handler = interrupt}, NULL);
    }
    if (!cli->settings.output.help && !cli->settings.output.version) {
        return cli->command->run(cli);
    }
    PPU_AUTO_BUFFER text = {0};
    if (cli->settings.output.help) {
        help_write(cli->command, cli->settings.output.lists_all_flags, &text);
    } else {
        ppu_buffer_puts(&text, "pprof-upload " PPU_VERSION "\n");
    }
    return console_conclude(cli, console_print(&text, &err), &err);
}

int main(int argc, char **argv)
{
    struct cli cli = {.settings = ppu_settings_default()};
    cli.observer = console_observer(&cli);
    cli.observer.cancel = &interruption;
    ppu_report_init(&cli.report, &cli.observer);
    prepare_process(&cli);
    int status = dispatch(&cli, argc, argv);
    ppu_report_free(&cli.report);
    ppu_settings_free(&cli.settings);
    if (__lsan_do_leak_check) {
        __lsan_do_leak_check();
    }
    /* Shutting gRPC down can stall for seconds, so its threads still run, and its static
     * destructors must not. */
    _exit(status);
}
