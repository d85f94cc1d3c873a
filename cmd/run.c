#include "cli.h"

#include <unistd.h>

int command_run(struct cli *cli)
{
    PPU_AUTO(ppu_report_free) struct ppu_report report = {0};
    struct ppu_error err;
    int command_status = 0;
    cli->run.command = &cli->options.sources.names;
    cli->run.hidden_variables = cli->own_variables;
    ppu_status status =
        ppu_run_command(&cli->run, &cli->options, &cli->observer, &report, &command_status, &err);
    bool is_done = outcome_tell(cli, STDERR_FILENO, status, &report, &err) == EXIT_DONE;
    return command_status ? command_status : is_done ? EXIT_DONE : EXIT_RUN_FAILED;
}
