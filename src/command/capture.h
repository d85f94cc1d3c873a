/* Declares `run` and `grab`, which make their own profiles. A capture outlives a failure. */
#ifndef PPU_COMMAND_CAPTURE_H
#define PPU_COMMAND_CAPTURE_H

#include "capture/grab.h"
#include "capture/run.h"
#include "command/rounds.h"

/* Profiles a command or a process, and sends what was recorded. `*command_status` is as a shell
 * gives it, and stays 0 if we fail before trying the command. */
ppu_status ppu_run(const struct ppu_run_options *run, const struct ppu_repeat_options *repeat,
                   const struct ppu_stage_options *options, struct ppu_report *report,
                   int *command_status, struct ppu_error *err) PPU_MUST_CHECK;

/* Profiles live services. Whatever could be fetched is sent, even if the rest fails. */
ppu_status ppu_grab(const struct ppu_grab_options *grab, const struct ppu_repeat_options *repeat,
                    const struct ppu_stage_options *options, struct ppu_report *report,
                    struct ppu_error *err) PPU_MUST_CHECK;

#endif
