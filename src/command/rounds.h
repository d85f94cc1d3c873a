/* Repeats a capture under -every, with one report for each round. */
#ifndef PPU_COMMAND_ROUNDS_H
#define PPU_COMMAND_ROUNDS_H

#include "command/report.h"

struct ppu_repeat_options {
    int64_t every; /* It is 0 for a single round. */
    int64_t total; /* It is 0 if the rounds never end. */
    /* Shows a round, whose report is emptied afterwards. */
    void (*tell)(void *context, ppu_status status, const struct ppu_error *err);
    void *context;
};

/* Sets `*is_last` if no further round can work. */
typedef ppu_status ppu_round(void *context, bool *is_last, struct ppu_error *err);

/* Without -every, runs one round and returns its status. With it, a failed round is told and the
 * next goes on, and a stop request is no failure. */
ppu_status ppu_repeat(const struct ppu_repeat_options *repeat, ppu_round *round, void *context,
                      struct ppu_report *report, struct ppu_error *err) PPU_MUST_CHECK;

#endif
