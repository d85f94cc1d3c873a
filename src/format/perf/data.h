#ifndef PPU_FORMAT_PERF_DATA_H
#define PPU_FORMAT_PERF_DATA_H

#include "base/bytes.h"

/* Whether the input is a perf.data that perf can read from its own file. `fd` has what follows
 * `start`, or is -1. */
bool ppu_perf_data_is_read_in_place(struct ppu_bytes start, int fd);

#endif
