/* Gets a benchmark harness's own results out of a run, under any recorder. The command prints and
 * writes what it would without us. */
#ifndef PPU_CAPTURE_HARNESS_COLLECT_H
#define PPU_CAPTURE_HARNESS_COLLECT_H

#include "capture/recorder.h"

/* Follows the recorder's own changes to the command, and may be repeated for another recorder. */
ppu_status ppu_harness_prepare(struct ppu_recording *recording, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Fills `results`. Results that cannot be read set `is_time_bound` instead, and are no error. */
ppu_status ppu_harness_collect(struct ppu_recording *recording, struct ppu_error *err)
    PPU_MUST_CHECK;

#endif
