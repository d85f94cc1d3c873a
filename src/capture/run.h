/* How a command or a process is to be recorded. */
#ifndef PPU_CAPTURE_RUN_H
#define PPU_CAPTURE_RUN_H

#include "base/alloc.h"

#include <stdint.h>

#define PPU_PROFILER_NAMES "auto|perf|gperftools|go|node|python|java|cargo"

enum ppu_profiler {
    PPU_PROFILER_AUTO = 1,
    PPU_PROFILER_PERF,
    PPU_PROFILER_GPERFTOOLS,
    PPU_PROFILER_GO,
    PPU_PROFILER_NODE,
    PPU_PROFILER_PYTHON,
    PPU_PROFILER_JAVA,
    PPU_PROFILER_CARGO,
};

/* Borrows its strings. Zero and NULL give the defaults. */
struct ppu_run_options {
    struct ppu_names command;
    const char *const *hidden_variables; /* Not passed on to the command; ends with NULL. */
    uint64_t ignored_signals;            /* By our caller, as ppu_signals_ignored gives them. */
    enum ppu_profiler profiler;
    const char *call_graph;
    size_t hz;
    bool heap;
    size_t pid;      /* A process to attach to, instead of a command. */
    int64_t seconds; /* For how long. */
    int64_t every;   /* The length of a command's rounds, or 0 for a single one. */
};

#endif
