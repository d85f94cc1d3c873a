#include "base/prefault.h"

#include <stdint.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 * 1024 * 1024, WORTH_A_THREAD = 4 * HUGE_PAGE };

/* From the end, so that the two threads meet only once. */
static void *populate(void *argument)
{
    struct ppu_prefault *prefault = argument;
    char *end = prefault->start + prefault->size;
    end -= (uintptr_t)end % HUGE_PAGE;
    while (prefault->is_wanted && end - prefault->start >= HUGE_PAGE &&
           madvise(end - HUGE_PAGE, HUGE_PAGE, MADV_POPULATE_WRITE) == 0) {
        end -= HUGE_PAGE;
    }
    return NULL;
}

void ppu_prefault_start(struct ppu_prefault *prefault, void *start, size_t size)
{
    prefault->start = start;
    prefault->size = size;
    prefault->is_wanted = size >= WORTH_A_THREAD;
    if (prefault->is_wanted && pthread_create(&prefault->thread, NULL, populate, prefault) != 0) {
        prefault->is_wanted = false;
    }
}

void ppu_prefault_stop(struct ppu_prefault *prefault)
{
    if (atomic_exchange(&prefault->is_wanted, false)) {
        pthread_join(prefault->thread, NULL);
    }
}
