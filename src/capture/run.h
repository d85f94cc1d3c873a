/* Profiles a command, and delivers what was recorded. */
#ifndef PPU_CAPTURE_RUN_H
#define PPU_CAPTURE_RUN_H

#include "pipeline/options.h"
#include "pipeline/report.h"

/* Borrows everything. Zero and NULL give the defaults. */
struct ppu_run_options {
    const struct ppu_names *command;
    const char *const *hidden_variables; /* Not passed on to the command; ends with NULL. */
    const char *profiler;
    const char *call_graph;
    size_t hz;
};

/* Forwards the process's signals while the command runs, so it is for programs, not libraries.
 * `*command_status` is as a shell gives it, and stays 0 if we fail before trying the command.
 * `options->sources` is not looked at. */
ppu_status ppu_run_command(const struct ppu_run_options *run, const struct ppu_options *options,
                           const struct ppu_observer *observer, struct ppu_report *report,
                           int *command_status, struct ppu_error *err) PPU_MUST_CHECK;

#endif
