/* Sends SIGPROF to each thread as it uses CPU time. These are POSIX timers, which unlike
 * setitimer's end at an exec. One caller at a time. */
#ifndef PPU_LIB_TIMERS_H
#define PPU_LIB_TIMERS_H

#include "base/clock.h"

/* Stop them after a failure too. */
ppu_status ppu_timers_start(int64_t period, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_timers_stop(void);

#endif
