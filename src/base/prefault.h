/* Has the kernel supply the pages of a large new array on another core, while it is being filled.
 * Zeroing them, and in a virtual machine getting them from the host, can take longer than the
 * filling. It only saves time, so it may do nothing. */
#ifndef PPU_BASE_PREFAULT_H
#define PPU_BASE_PREFAULT_H

#include "base/alloc.h"

#include <pthread.h>
#include <stdatomic.h>

struct ppu_prefault {
    char *start;
    size_t size;
    pthread_t thread;
    atomic_bool is_wanted;
};

#define PPU_AUTO_PREFAULT PPU_AUTO(ppu_prefault_stop) struct ppu_prefault

/* `prefault` must be zeroed. The memory is never read or changed, so it may move meanwhile. */
void ppu_prefault_start(struct ppu_prefault *prefault, void *start, size_t size);
void ppu_prefault_stop(struct ppu_prefault *prefault);

#endif
