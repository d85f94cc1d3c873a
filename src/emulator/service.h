/* What the emulator answers, apart from how the bytes travel. */
#ifndef PPU_EMULATOR_SERVICE_H
#define PPU_EMULATOR_SERVICE_H

#include "base/buffer.h"
#include "base/note.h"
#include "cloud/refusal.h"

struct ppu_service {
    const char *folder;
    const char *sources; /* Unless NULL, shown instead of those that a call names. */
    const struct ppu_notes *notes;
    size_t burst;           /* The profiles stored since the last pause. */
    int64_t unsynced_since; /* By the steady clock; 0 if all are on disk. */
    bool index_is_stale;
};

/* Returns the gRPC code. Unless that is 0, `err` has the words. */
enum ppu_rpc_code ppu_service_answer(struct ppu_service *service, struct ppu_bytes method,
                                     struct ppu_bytes sources, struct ppu_bytes request,
                                     struct ppu_buffer *reply, struct ppu_error *err);
/* Does what was put off: to sync the store, and to write its index. Call it in each pause. */
void ppu_service_catch_up(struct ppu_service *service);

#endif
