/* The `merge` command writes the merge of its sources to the file of -o, or to stdout. */
#include "command/merge.h"
#include "base/file.h"
#include "cli.h"

#include <unistd.h>

static ppu_status merge(struct cli *cli, struct ppu_error *err)
{
    const struct ppu_output_options *output = &cli->settings.output;
    if (!output->path) {
        return ppu_fail(err, PPU_USAGE, "-o - writes to stdout", "merge needs -o FILE");
    }
    PPU_TRY(cli_need_sources(cli, err));
    const struct ppu_output_format *format = NULL;
    PPU_TRY(ppu_output_choose(output->format, output->path, &format, err));
    bool to_stdout = strcmp(output->path, "-") == 0;
    if (to_stdout && !format->is_text && isatty(STDOUT_FILENO)) {
        return ppu_fail(err, PPU_USAGE, "redirect stdout, or use -format=folded",
                        "will not write %s to a terminal", format->name);
    }
    PPU_AUTO_BUFFER bytes = {0};
    PPU_TRY(ppu_merge_sources(&cli->settings.stages, format, &cli->report, &bytes, err));
    if (to_stdout) {
        return console_print(&bytes, err);
    }
    PPU_TRY(ppu_file_write(output->path, ppu_buffer_bytes(&bytes), err));
    if (output->open) {
        browser_open_file(cli, output->path);
    }
    return PPU_OK;
}

int command_merge(struct cli *cli)
{
    struct ppu_error err;
    return console_conclude(cli, merge(cli, &err), &err);
}
