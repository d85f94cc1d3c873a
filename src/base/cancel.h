/* The token that ends waits and long work early. */
#ifndef PPU_BASE_CANCEL_H
#define PPU_BASE_CANCEL_H

#include "base/error.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Zeroed is live. It is cancelled once it or an ancestor is. A NULL token never is. */
struct ppu_cancel {
    atomic_int reason;
    const struct ppu_cancel *parent;
};

/* Safe in a signal handler. `signal_number` is 0 if no signal asked for it. */
void ppu_cancel_request(struct ppu_cancel *cancel, int signal_number);
bool ppu_cancel_requested(const struct ppu_cancel *cancel);
/* PPU_INTERRUPTED once it is cancelled. */
ppu_status ppu_cancel_check(const struct ppu_cancel *cancel, struct ppu_error *err) PPU_MUST_CHECK;
/* False when the token ended the sleep. */
bool ppu_sleep(const struct ppu_cancel *cancel, int64_t nanos);

#endif
