#include "base/file.h"
#include "cli.h"
#include "pipeline/convert.h"

#include <unistd.h>

static ppu_status merge(struct cli *cli, struct ppu_report *report, struct ppu_error *err)
{
    if (!cli->output) {
        return ppu_fail(err, PPU_USAGE, "-o - writes to stdout", "merge needs -o FILE");
    }
    PPU_TRY(cli_need_sources(cli, err));
    const struct ppu_output_format *format = NULL;
    PPU_TRY(ppu_output_choose(cli->format, cli->output, &format, err));
    bool to_stdout = strcmp(cli->output, "-") == 0;
    bool is_binary = format->then_zstd || format->name[0] == 'p';
    if (to_stdout && is_binary && isatty(STDOUT_FILENO)) {
        return ppu_fail(err, PPU_USAGE, "redirect stdout, or use -format=folded",
                        "will not write %s to a terminal", format->name);
    }
    cli->options.sources.own_outputs[0] = to_stdout ? NULL : cli->output;
    PPU_AUTO_BUFFER bytes = {0};
    PPU_TRY(ppu_convert(&cli->options, format, &cli->observer, report, &bytes, err));
    if (to_stdout) {
        return console_print(&bytes, err);
    }
    PPU_TRY(ppu_file_write(cli->output, ppu_buffer_bytes(&bytes), err));
    if (cli->open) {
        PPU_AUTO_BUFFER link = {0};
        ppu_path_add_link(&link, cli->output);
        browser_open(cli, ppu_buffer_text(&link));
    }
    return PPU_OK;
}

int command_merge(struct cli *cli)
{
    PPU_AUTO(ppu_report_free) struct ppu_report report = {0};
    struct ppu_error err;
    return console_conclude(cli, merge(cli, &report, &err), &report, &err);
}
