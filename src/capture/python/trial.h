/* Finds out before the command starts whether the sampler will work. */
#ifndef PPU_CAPTURE_PYTHON_TRIAL_H
#define PPU_CAPTURE_PYTHON_TRIAL_H

#include "base/cancel.h"
#include "capture/python/layout.h"

/* Fails unless we can read the memory and the times of `child`, which is a fork of ours. */
ppu_status ppu_python_try_kernel(pid_t child, struct ppu_error *err) PPU_MUST_CHECK;
/* Starts the interpreter with a known stack, and fails unless we read just that. One that does not
 * run passes, since the command will then say why. */
ppu_status ppu_python_try_interpreter(const char *program, const struct ppu_cancel *cancel,
                                      struct ppu_error *err) PPU_MUST_CHECK;

#endif
