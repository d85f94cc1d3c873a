#include "cli.h"
#include "pipeline/uploader.h"

#include <unistd.h>

static ppu_status upload(struct cli *cli, struct ppu_report *report, struct ppu_error *err)
{
    PPU_TRY(cli_need_sources(cli, err));
    const struct ppu_names *names = &cli->options.sources.names;
    struct ppu_sources_text sources =
        ppu_sources_text(&(struct ppu_source_names){(const char **)names->items, names->count, 0});
    struct ppu_options options = cli->options;
    options.sinks.connection.local_sources = options.merge ? sources.text : NULL;
    options.sources.own_outputs[0] = options.sinks.connection.local_folder;
    options.sources.own_outputs[1] = options.sinks.save_folder;
    PPU_AUTO(ppu_uploader_drop) struct ppu_uploader *uploader = NULL;
    PPU_TRY(ppu_uploader_new(&options, &cli->observer, &uploader, err));
    return ppu_uploader_run(uploader, &options, report, err);
}

int command_upload(struct cli *cli)
{
    PPU_AUTO(ppu_report_free) struct ppu_report report = {0};
    struct ppu_error err;
    ppu_status status = upload(cli, &report, &err);
    return outcome_tell(cli, STDOUT_FILENO, status, &report, &err);
}
