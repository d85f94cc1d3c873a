/* A capture cannot be had again, so what a command could not send of it stays on disk. */
#ifndef PPU_COMMAND_KEEP_H
#define PPU_COMMAND_KEEP_H

#include "deliver/deliver.h"

/* Holds a capture as it was recorded: either a name and bytes, or a folder for the whole batch. */
struct ppu_raw_capture {
    const char *name; /* Its profiles have this very pointer as their `capture_name`. */
    struct ppu_bytes bytes;
    const char *folder;
};

/* Call it when the sending of a capture has ended with `status`. A profile whose upload failed is
 * kept as it was to be sent, since it has its symbols by then. After any other failure the raw
 * capture is kept. The place is added to `err`, or is a warning if `status` is PPU_OK, as it can be
 * under -keep_going. `batch` may be NULL. Returns true if the raw capture was needed. */
bool ppu_keep(const struct ppu_batch *batch, struct ppu_raw_capture raw, ppu_status status,
              struct ppu_error *err);

#endif
