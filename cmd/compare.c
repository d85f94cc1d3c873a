#include "command/compare.h"
#include "cli.h"

enum { USUAL_TOP = 10 };

int command_compare(struct cli *cli)
{
    const struct ppu_output_options *output = &cli->settings.output;
    size_t top = output->top ? output->top : USUAL_TOP;
    PPU_AUTO(ppu_comparison_free)
    struct ppu_comparison comparison = {.options = &cli->settings.compare};
    struct ppu_error err;
    ppu_status status = cli_need_sources(cli, &err);
    status = status == PPU_OK ? ppu_compare(&cli->settings.stages, output->path, top, &comparison,
                                            &cli->report, &err)
                              : status;
    PPU_AUTO_BUFFER text = {0};
    if (output->json) {
        struct ppu_json_stream json = {.out = &text};
        ppu_json_begin(&json, NULL, PPU_JSON_MEMBERS);
        ppu_comparison_put_json(status == PPU_OK ? &comparison : &(struct ppu_comparison){0},
                                &json);
        outcome_end_json(&cli->report, status == PPU_OK ? NULL : &err, &json);
    } else if (status == PPU_OK) {
        ppu_comparison_write_text(&comparison, top, &text);
    }
    struct ppu_error printing;
    if (console_print(&text, &printing) != PPU_OK && status == PPU_OK) {
        return console_fail(cli, &printing);
    }
    if (status == PPU_OK && output->open && output->path) {
        browser_open_file(cli, output->path);
    }
    return status == PPU_OK && comparison.fails ? EXIT_REGRESSION
                                                : console_conclude(cli, status, &err);
}
