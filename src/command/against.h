/* `compare -against`: runs a command in the working tree and in its base, until the verdict is in.
 */
#ifndef PPU_COMMAND_AGAINST_H
#define PPU_COMMAND_AGAINST_H

#include "capture/run.h"
#include "command/report.h"
#include "compare/compare.h"

/* Borrows its strings. */
struct ppu_against_options {
    const char *ref;   /* NULL unless it is asked for. */
    const char *build; /* For the shell. May be NULL. */
    int64_t time_limit;
    bool uploads;
};

/* Gives the comparison its runs. If they were to be uploaded and that failed, `upload_failure` says
 * why, since the verdict still stands. */
ppu_status ppu_run_against(const struct ppu_against_options *against,
                           const struct ppu_run_options *run,
                           const struct ppu_stage_options *options,
                           struct ppu_comparison *comparison, struct ppu_report *report,
                           struct ppu_error *upload_failure, struct ppu_error *err) PPU_MUST_CHECK;

#endif
