#include "cli.h"
#include "command/destination.h"

#include <unistd.h>

int command_upload(struct cli *cli)
{
    const struct ppu_stage_options *options = &cli->settings.stages;
    struct ppu_error err;
    ppu_status status = cli_need_sources(cli, &err);
    status =
        status == PPU_OK ? ppu_upload(options, ppu_named_job(options), &cli->report, &err) : status;
    return outcome_tell(cli, STDOUT_FILENO, status, &err);
}
