/* Declares the `upload` command, and the steps of it that `run`, `grab` and the library share. */
#ifndef PPU_COMMAND_UPLOAD_H
#define PPU_COMMAND_UPLOAD_H

#include "command/report.h"

/* Checks the flags, and opens the zeroed destination. `options` and `observer` must outlive it.
 * Close it on failure too. */
ppu_status ppu_upload_open(const struct ppu_stage_options *options,
                           const struct ppu_observer *observer, struct ppu_destination *destination,
                           struct ppu_error *err) PPU_MUST_CHECK;
/* Starts a batch whose outcome goes to `report`. Free the batch on failure too. */
ppu_status ppu_upload_begin(struct ppu_destination *destination, struct ppu_report *report,
                            struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;
/* Plans the batch and sends it, unless -strict objects. It then writes the summary. */
ppu_status ppu_upload_send(const struct ppu_stage_options *options, struct ppu_batch *batch,
                           const struct ppu_report *report, struct ppu_error *err) PPU_MUST_CHECK;

/* Opens a destination, prepares the sources of `job` for it, and sends them. Nothing is sent unless
 * every source is good, or -keep_going is on. */
ppu_status ppu_upload_sources(const struct ppu_stage_options *options, struct ppu_prepare_job job,
                              struct ppu_report *report, struct ppu_error *err) PPU_MUST_CHECK;

#endif
