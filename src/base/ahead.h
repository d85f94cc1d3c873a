/* Has another thread produce bytes ahead of the one that takes them. */
#ifndef PPU_BASE_AHEAD_H
#define PPU_BASE_AHEAD_H

#include "base/buffer.h"

/* Appends until the end, or until `out` holds `most` bytes. */
typedef ppu_status ppu_produce(void *context, size_t most, struct ppu_buffer *out,
                               struct ppu_error *err);

struct ppu_ahead;

/* `context` is the new thread's until ppu_ahead_stop. NULL if no thread could start. */
struct ppu_ahead *ppu_ahead_start(ppu_produce *produce, void *context) PPU_MUST_CHECK;
/* Works as `produce` does. Its error comes only after all the bytes before it are taken. */
ppu_status ppu_ahead_read(struct ppu_ahead *ahead, size_t most, struct ppu_buffer *out,
                          struct ppu_error *err) PPU_MUST_CHECK;
/* Ends the thread, and frees what was not taken. `ahead` may be NULL. */
void ppu_ahead_stop(struct ppu_ahead *ahead);

#endif
