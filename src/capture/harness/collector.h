/* What the collectors share. A new one is a file and a row in collect.c. */
#ifndef PPU_CAPTURE_HARNESS_COLLECTOR_H
#define PPU_CAPTURE_HARNESS_COLLECTOR_H

#include "capture/inject.h"

struct ppu_collector {
    /* Whether the command may run this harness. If not, it is left alone. */
    bool (*is_in_play)(const struct ppu_recording *recording);
    /* NULL if the harness leaves its results unasked. */
    ppu_status (*prepare)(struct ppu_recording *recording, struct ppu_error *err);
    ppu_status (*collect)(struct ppu_recording *recording, struct ppu_error *err);
};

extern const struct ppu_collector ppu_go_collector, ppu_google_collector, ppu_criterion_collector,
    ppu_pytest_collector, ppu_vitest_collector, ppu_jmh_collector;

/* collect.c */

/* Whether the file was written while the command ran. */
bool ppu_harness_is_fresh(const struct ppu_recording *recording, const char *path);
/* Adds the results in a file. */
ppu_status ppu_harness_read(struct ppu_recording *recording, const char *path,
                            struct ppu_error *err) PPU_MUST_CHECK;
/* The same for the files in the recording's folder whose names match. */
ppu_status ppu_harness_read_ours(struct ppu_recording *recording, const char *pattern,
                                 struct ppu_error *err) PPU_MUST_CHECK;
/* For a harness that prints its results. Each acts once, however many collectors call it. */
ppu_status ppu_harness_tap_output(struct ppu_recording *recording, struct ppu_error *err);
ppu_status ppu_harness_read_output(struct ppu_recording *recording, struct ppu_error *err);

#endif
