/* Works on items on several threads, yet finishes them in the order in which they came. */
#ifndef PPU_BASE_ORDERED_H
#define PPU_BASE_ORDERED_H

#include "base/cancel.h"
#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

/* `next` runs on one thread at a time, and so does `commit`, but the two can overlap. An item
 * starts zeroed, and is dropped whether or not it was committed; `drop` may get it at another
 * address. `commit`, `drop` and `preview` may be NULL. */
struct ppu_ordered_work {
    void *context;
    size_t item_size;
    bool (*next)(void *context, void *item); /* False when there are no more. */
    void (*work)(void *context, void *item);
    ppu_status (*commit)(void *context, void *item, struct ppu_error *err);
    void (*drop)(void *item);
    const struct ppu_cancel *cancel;
    /* For work that gains from what earlier commits made. It runs on any thread between `work` and
     * `commit`, but not before half of the earlier items are committed. */
    void (*preview)(void *context, void *item);
};

/* Uses the calling thread and up to `jobs` - 1 more, and holds at most 2 * `jobs` items. Stops at
 * the first commit that fails, or when it is cancelled. */
ppu_status ppu_ordered_run(const struct ppu_ordered_work *work, size_t jobs, struct ppu_error *err)
    PPU_MUST_CHECK;
/* The cores that this process may use, by its affinity and its CPU quota. */
size_t ppu_core_count(void);

#endif
