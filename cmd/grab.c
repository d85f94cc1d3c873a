#include "cli.h"

#include <unistd.h>

int command_grab(struct cli *cli)
{
    struct ppu_error err;
    cli->settings.grab.tunnel.hidden_variables = cli->own_variables;
    ppu_status status = ppu_grab(&cli->settings.grab, &cli->settings.stages, &cli->report, &err);
    return outcome_tell(cli, STDOUT_FILENO, status, &err);
}
