#include "cli.h"

#include <unistd.h>

int command_run(struct cli *cli)
{
    struct ppu_error err;
    int command_status = 0;
    cli->settings.run.hidden_variables = cli->own_variables;
    ppu_status status =
        ppu_run(&cli->settings.run, &cli->settings.stages, &cli->report, &command_status, &err);
    bool is_done = outcome_tell(cli, STDERR_FILENO, status, &err) == EXIT_DONE;
    return command_status ? command_status : is_done ? EXIT_DONE : EXIT_RUN_FAILED;
}
