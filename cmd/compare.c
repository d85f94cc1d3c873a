/* The `compare` command prints the comparison, and turns its verdict into the exit status. */
#include "command/compare.h"
#include "cli.h"

enum { USUAL_TOP = 10 };

int command_compare(struct cli *cli)
{
    const struct ppu_output_options *output = &cli->settings.output;
    size_t top = output->top ? output->top : USUAL_TOP;
    struct ppu_settings *settings = &cli->settings;
    settings->run.hidden_variables = cli->own_variables;
    struct ppu_compare_job job = {&settings->stages, &settings->compare, &settings->against,
                                  &settings->run,    output->path,       top};
    PPU_AUTO(ppu_comparison_free) struct ppu_comparison comparison = {0};
    struct ppu_error err, upload_failure = {0};
    ppu_status status = settings->stages.prepare.refine.base.count && !settings->against.ref
                            ? cli_need_sources(cli, &err)
                            : PPU_OK;
    status = status == PPU_OK ? ppu_compare(&job, &comparison, &cli->report, &upload_failure, &err)
                              : status;
    const struct ppu_error *failure = status != PPU_OK        ? &err
                                      : upload_failure.status ? &upload_failure
                                                              : NULL;
    PPU_AUTO_BUFFER text = {0};
    if (output->json) {
        struct ppu_json_stream json = {.out = &text};
        ppu_json_begin(&json, NULL, PPU_JSON_MEMBERS);
        ppu_comparison_put_json(status == PPU_OK ? &comparison : &(struct ppu_comparison){0},
                                &json);
        outcome_end_json(&cli->report, failure, &json);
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
    int exit_status = console_conclude(cli, failure ? failure->status : PPU_OK, failure);
    /* A failed upload does not hide a regression. */
    return status != PPU_OK || comparison.verdict <= PPU_PASS ? exit_status
           : comparison.verdict == PPU_REGRESSION             ? EXIT_REGRESSION
                                                              : EXIT_UNDECIDED;
}
