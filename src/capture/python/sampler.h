/* Makes a CPU profile of all Python threads that it is shown. */
#ifndef PPU_CAPTURE_PYTHON_SAMPLER_H
#define PPU_CAPTURE_PYTHON_SAMPLER_H

#include "base/cancel.h"
#include "capture/tree.h"

struct ppu_python_sampler;

/* NULL when out of memory. */
struct ppu_python_sampler *ppu_python_sampler_new(int64_t period) PPU_MUST_CHECK;
void ppu_python_sampler_free(struct ppu_python_sampler *sampler);
/* Call it for each thread that has run, straight after its times were read. */
void ppu_python_sample(struct ppu_python_sampler *sampler, struct ppu_tree_process *process,
                       struct ppu_tree_thread *thread);
/* Hands over the profile so far, and begins another. NULL when out of memory. */
struct ppu_profile *ppu_python_sampler_take(struct ppu_python_sampler *sampler) PPU_MUST_CHECK;

/* trial.c finds out before the command starts whether the sampler will work. */

/* Fails unless we can read the memory and the times of `child`, which is a fork of ours. */
ppu_status ppu_python_try_kernel(pid_t child, struct ppu_error *err) PPU_MUST_CHECK;
/* Starts the interpreter with a known stack, and fails unless we read just that. One that does not
 * run passes, since the command will then say why. */
ppu_status ppu_python_try_interpreter(const char *program, const struct ppu_cancel *cancel,
                                      struct ppu_error *err) PPU_MUST_CHECK;

#endif
