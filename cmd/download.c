#include "pipeline/download.h"
#include "cli.h"

static ppu_status download(struct cli *cli, struct ppu_error *err)
{
    if (!cli->output) {
        return ppu_fail(err, PPU_USAGE, NULL, "download needs -o DIR");
    }
    PPU_TRY(ppu_options_check(&cli->options, err));
    struct ppu_download_options options = {.connection = cli->options.sinks.connection,
                                           .folder = cli->output,
                                           .service = cli->service_filter,
                                           .version = cli->options.version,
                                           .type = ppu_options_type(&cli->options)};
    return ppu_download(&options, &cli->observer, err);
}

int command_download(struct cli *cli)
{
    struct ppu_error err;
    return console_conclude(cli, download(cli, &err), NULL, &err);
}
