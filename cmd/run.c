/* The `run` command profiles a program, and leaves stdout and the exit status to that program. */
#include "cli.h"

#include <unistd.h>

int command_run(struct cli *cli)
{
    struct ppu_error err;
    int command_status = 0;
    cli->settings.run.hidden_variables = cli->own_variables;
    struct rounds rounds;
    rounds_begin(&rounds, cli, STDERR_FILENO);
    ppu_status status = ppu_run(&cli->settings.run, &cli->settings.repeat, &cli->settings.stages,
                                &cli->report, &command_status, &err);
    int ours = rounds_conclude(&rounds, status, &err);
    /* Whatever supervises a service must not restart it for an upload that failed. */
    if (cli->settings.run.every && status == PPU_OK) {
        return command_status;
    }
    bool is_shown = ours == EXIT_DONE || (ours == EXIT_PARTLY_DONE && cli->settings.repeat.every);
    return command_status ? command_status : is_shown ? ours : EXIT_RUN_FAILED;
}
