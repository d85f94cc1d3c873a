/* How a command is to be recorded. */
#ifndef PPU_CAPTURE_RUN_H
#define PPU_CAPTURE_RUN_H

#include "base/alloc.h"

/* Borrows its strings. Zero and NULL give the defaults. */
struct ppu_run_options {
    struct ppu_names command;
    const char *const *hidden_variables; /* Not passed on to the command; ends with NULL. */
    const char *profiler;
    const char *call_graph;
    size_t hz;
};

/* PPU_USAGE for options that cannot be right. */
ppu_status ppu_run_options_check(const struct ppu_run_options *run, struct ppu_error *err)
    PPU_MUST_CHECK;

#endif
