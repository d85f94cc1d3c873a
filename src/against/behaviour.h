/* Learns from the runs how a command behaves. That decides whether its two sides can share a core,
 * and whether its total can show a slowdown at all. */
#ifndef PPU_AGAINST_BEHAVIOUR_H
#define PPU_AGAINST_BEHAVIOUR_H

#include "profile/subtract.h"

/* It starts zeroed, before the first pair. */
struct ppu_behaviour {
    struct ppu_spread {
        double least, most;
    } wall_nanos, cpu_nanos[PPU_SIDE_COUNT];
    bool has_results[PPU_SIDE_COUNT]; /* A harness gave results in the last run. */
    bool suits_one_core;              /* Sharing a core would not have changed the last pair. */
    bool has_fixed_work;              /* The runs took longer when they got less of a core. */
    bool stops_by_clock; /* The runs took the same time however much of a core they got. */
};

ppu_status ppu_behaviour_add_pair(struct ppu_behaviour *behaviour,
                                  const struct ppu_profile *const runs[PPU_SIDE_COUNT],
                                  struct ppu_error *err) PPU_MUST_CHECK;

#endif
