/* The `compare` command tells whether a change made the program slower, and where. */
#ifndef PPU_COMMAND_COMPARE_H
#define PPU_COMMAND_COMPARE_H

#include "against/sides.h"
#include "capture/run.h"
#include "command/report.h"
#include "compare/compare.h"

/* The options borrow their strings. */
struct ppu_against_options {
    const char *ref;   /* It is NULL without -against. */
    const char *build; /* The shell runs this command, unless it is NULL. */
    int64_t time_limit;
    bool uploads;
};

struct ppu_compare_job {
    const struct ppu_stage_options *options;
    const struct ppu_compare_options *compare;
    const struct ppu_against_options *against;
    const struct ppu_run_options *run; /* These say how -against records. */
    const char *picture_path;          /* It is NULL without -o. */
    size_t most_listed;                /* Each table of the summary lists so many functions. */
};

/* Reads or records the two sides, judges them into the zeroed `comparison`, and writes the picture
 * and the summary. A failed upload leaves the verdict standing, and sets `upload_failure`. */
ppu_status ppu_compare(const struct ppu_compare_job *job, struct ppu_comparison *comparison,
                       struct ppu_report *report, struct ppu_error *upload_failure,
                       struct ppu_error *err) PPU_MUST_CHECK;

/* against.c: runs the command in the working tree and in its base, and gives the comparison those
 * runs until the verdict is in. */
ppu_status ppu_run_against(const struct ppu_compare_job *job, struct ppu_comparison *comparison,
                           struct ppu_report *report, struct ppu_error *upload_failure,
                           struct ppu_error *err) PPU_MUST_CHECK;

/* against_upload.c: fails if an upload would, so that wrong credentials show before the runs. */
ppu_status ppu_against_check_upload(const struct ppu_stage_options *options,
                                    const struct ppu_observer *observer, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Uploads the runs of both sides, and gives the comparison their links. */
ppu_status ppu_against_upload(const struct ppu_stage_options *options,
                              const struct ppu_checkout *checkout, struct ppu_sides *sides,
                              struct ppu_comparison *comparison, struct ppu_report *report,
                              struct ppu_error *err) PPU_MUST_CHECK;

#endif
