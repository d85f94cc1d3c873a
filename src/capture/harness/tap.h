/* Keeps a copy of what the command writes to a pipe. `tee` does the copying, so that a process
 * that outlives us can write on. */
#ifndef PPU_CAPTURE_HARNESS_TAP_H
#define PPU_CAPTURE_HARNESS_TAP_H

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

/* Zeroed is closed. */
struct ppu_tap {
    pid_t copier;
    int fd;     /* To write to. */
    char *copy; /* A path, which stays until ppu_tap_free. */
    char *fifo; /* NULL unless the pipe has a name. */
};

/* Each of these leaves the tap closed if there is no `tee`, or the folder cannot hold a pipe. */

/* What is written to `fd` goes on to our stdout. */
ppu_status ppu_tap_output(struct ppu_tap *tap, const char *folder, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Programs may open `fifo` one after another, and none overwrites what another wrote. */
ppu_status ppu_tap_file(struct ppu_tap *tap, const char *folder, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Waits until the copy is whole, but only briefly if survivors may hold the pipe open. */
void ppu_tap_close(struct ppu_tap *tap, bool has_survivors);
void ppu_tap_free(struct ppu_tap *tap);

#endif
