#include "cli.h"

int command_download(struct cli *cli)
{
    const struct ppu_settings *settings = &cli->settings;
    struct ppu_error err;
    ppu_status status =
        settings->download.folder
            ? ppu_download(&settings->download, &settings->stages.connection, &cli->observer, &err)
            : ppu_fail(&err, PPU_USAGE, NULL, "download needs -o DIR");
    return console_conclude(cli, status, &err);
}
