/* Checks each step of the way to the API and to buckets, and uploads nothing. */
#ifndef PPU_COMMAND_DOCTOR_H
#define PPU_COMMAND_DOCTOR_H

#include "command/options.h"

enum ppu_step_result { PPU_PASSED, PPU_DOUBTFUL, PPU_BROKEN, PPU_NOT_CHECKED };

/* Takes the result of one step. `hint` may be NULL. */
typedef void ppu_finding_callback(void *context, const char *step, enum ppu_step_result result,
                                  const char *finding, const char *hint);

/* Returns how many steps are broken. */
size_t ppu_doctor(const struct ppu_stage_options *stages, const struct ppu_notes *notes,
                  ppu_finding_callback *show, void *context);

#endif
