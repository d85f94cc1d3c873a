/* The `upload` command, which is the default, sends its sources and prints the links. */
#include "command/upload.h"
#include "base/file.h"
#include "cli.h"

#include <unistd.h>

int command_upload(struct cli *cli)
{
    const struct ppu_stage_options *options = &cli->settings.stages;
    struct ppu_error err;
    ppu_status status = cli_need_sources(cli, &err);
    status = status == PPU_OK
                 ? ppu_upload_sources(options, ppu_named_job(options), &cli->report, &err)
                 : status;
    const char *first = options->sources.names.count ? options->sources.names.items[0] : NULL;
    if (status == PPU_IO && first && !ppu_file_exists(first) && suggest_command(first)) {
        ppu_error_hint(&err, "did you mean `pprof-upload %s`?", suggest_command(first));
    }
    return outcome_tell(cli, STDOUT_FILENO, status, &err);
}
