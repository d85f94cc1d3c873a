/* A gRPC server that stands in for Cloud Profiler, on a thread of its own. */
#ifndef PPU_EMULATOR_EMULATOR_H
#define PPU_EMULATOR_EMULATOR_H

#include "emulator/service.h"

struct ppu_emulator;

/* `listen` is HOST:PORT; port 0 picks a free one. What `service` points at must outlive it. */
ppu_status ppu_emulator_start(const struct ppu_service *service, const char *listen,
                              struct ppu_emulator **emulator, struct ppu_error *err) PPU_MUST_CHECK;
const char *ppu_emulator_address(const struct ppu_emulator *emulator);
/* Brings the index page up to date, and frees. */
void ppu_emulator_stop(struct ppu_emulator *emulator);

#endif
