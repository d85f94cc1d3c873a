/* Whether a change made the program slower, and where. */
#ifndef PPU_COMMAND_COMPARE_H
#define PPU_COMMAND_COMPARE_H

#include "command/against.h"

struct ppu_compare_job {
    const struct ppu_stage_options *options;
    const struct ppu_compare_options *compare;
    const struct ppu_against_options *against;
    const struct ppu_run_options *run; /* How -against records. */
    const char *picture_path;          /* May be NULL. */
    size_t most_listed;                /* Functions in each table of the summary. */
};

/* Reads or records the two sides, judges them into the zeroed `comparison`, and writes the picture
 * and the summary. A failed upload leaves the verdict standing, and sets `upload_failure`. */
ppu_status ppu_compare(const struct ppu_compare_job *job, struct ppu_comparison *comparison,
                       struct ppu_report *report, struct ppu_error *upload_failure,
                       struct ppu_error *err) PPU_MUST_CHECK;

#endif
