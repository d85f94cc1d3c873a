/* What long work tells while it goes on, and how it is asked to stop. */
#ifndef PPU_BASE_OBSERVER_H
#define PPU_BASE_OBSERVER_H

#include "base/cancel.h"
#include "base/note.h"

#include <stddef.h>

enum ppu_phase { PPU_PHASE_READING, PPU_PHASE_UPLOADING, PPU_PHASE_DOWNLOADING, PPU_PHASE_RUNNING };

struct ppu_observer {
    struct ppu_notes notes;
    /* May be NULL, and is never called twice at once. A `total` of 0 is unknown. */
    void (*progress)(void *context, enum ppu_phase phase, size_t done, size_t total);
    const struct ppu_cancel *cancel;
};

static inline void ppu_observer_progress(const struct ppu_observer *observer, enum ppu_phase phase,
                                         size_t done, size_t total)
{
    if (observer->progress) {
        observer->progress(observer->notes.context, phase, done, total);
    }
}

#endif
