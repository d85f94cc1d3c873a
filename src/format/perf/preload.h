/* Has the symbolizer open the binaries' debug data on another core, while perf unwinds. Inflating
 * libc's alone would add about a tenth to the time that perf takes (bench/perf_data.py). */
#ifndef PPU_FORMAT_PERF_PRELOAD_H
#define PPU_FORMAT_PERF_PRELOAD_H

#include "format/perf/binaries.h"

#include <pthread.h>

struct ppu_perf_preload {
    const struct ppu_reader *reader;
    const struct ppu_perf_binaries *binaries;
    pthread_t thread;
    atomic_bool is_wanted;
};

/* Set the first two fields, and zero the rest. Neither the reader's profile nor the binaries may
 * change until it is stopped. It only saves time, so it may do nothing. */
void ppu_perf_preload_start(struct ppu_perf_preload *preload);
void ppu_perf_preload_stop(struct ppu_perf_preload *preload);

#endif
