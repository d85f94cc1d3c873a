#include "cli.h"

#include <unistd.h>

int command_grab(struct cli *cli)
{
    PPU_AUTO(ppu_report_free) struct ppu_report report = {0};
    struct ppu_error err;
    cli->grab.tunnel.hidden_variables = cli->own_variables;
    ppu_status status = ppu_grab(&cli->grab, &cli->options, &cli->observer, &report, &err);
    return outcome_tell(cli, STDOUT_FILENO, status, &report, &err);
}
