/* The first line of a sample in the output of `perf script`. Each field may be missing:
 *
 *     COMMAND PID/TID [CPU] SECONDS: PERIOD EVENT: REST */
#ifndef PPU_FORMAT_PERF_HEADER_H
#define PPU_FORMAT_PERF_HEADER_H

#include "base/bytes.h"

/* perf stamps off-CPU samples with a time near 2^64, so that they sort last. */
enum { PPU_PERF_DUMMY_TIME = -1 };

struct ppu_perf_header {
    struct ppu_bytes command;
    struct ppu_bytes event;
    struct ppu_bytes rest;
    int64_t nanos;
    int64_t period;
    bool has_thread, has_time, has_period;
    bool has_address; /* Without a time: whether `rest` starts with a padded address. */
};

struct ppu_perf_header ppu_perf_header_parse(struct ppu_bytes line);

#endif
