/* The parts of the perf and gperftools recorders that others build on. */
#ifndef PPU_CAPTURE_NATIVE_H
#define PPU_CAPTURE_NATIVE_H

#include "capture/recorder.h"

/* PPU_USAGE unless it is NULL, auto, fp, dwarf or dwarf,SIZE. */
ppu_status ppu_call_graph_check(const char *call_graph, struct ppu_error *err) PPU_MUST_CHECK;
/* Tries perf on a process that executes nothing. If it works, has inject/native.sh use it. */
ppu_status ppu_perf_prepare_runner(struct ppu_recording *recording, const char *usual_call_graph,
                                   struct ppu_error *err) PPU_MUST_CHECK;
/* Has inject/native.sh use gperftools. */
ppu_status ppu_gperftools_prepare_runner(struct ppu_recording *recording, struct ppu_error *err)
    PPU_MUST_CHECK;
/* These list the files that the runner wrote, and mark their processes. */
ppu_status ppu_perf_collect_runs(struct ppu_recording *recording, struct ppu_error *err)
    PPU_MUST_CHECK;
ppu_status ppu_gperftools_collect(struct ppu_recording *recording, struct ppu_error *err)
    PPU_MUST_CHECK;

#endif
