#include "cli.h"

#include <unistd.h>

int command_grab(struct cli *cli)
{
    struct ppu_error err;
    cli->settings.grab.tunnel.hidden_variables = cli->own_variables;
    struct rounds rounds;
    rounds_begin(&rounds, cli, STDOUT_FILENO);
    ppu_status status = ppu_grab(&cli->settings.grab, &cli->settings.repeat, &cli->settings.stages,
                                 &cli->report, &err);
    return rounds_conclude(&rounds, status, &err);
}
