/* What `run` knows of a run beside its samples. It travels as a comment in the CPU profile, so that
 * it stays with that in a folder, a store or a bucket. docs/stored-formats.md has the format. */
#ifndef PPU_HARNESS_MEASUREMENT_H
#define PPU_HARNESS_MEASUREMENT_H

#include "harness/results.h"
#include "profile/profile.h"

/* The frame that holds what the kernel counted and no sample covers. */
#define PPU_NOT_SAMPLED "(not sampled)"

struct ppu_measurement {
    char cpu_model[128];   /* Empty if it is not known. */
    int64_t cpu_nanos;     /* The kernel's count. */
    int64_t waiting_nanos; /* While none of its threads wanted a core. */
    bool is_parallel;      /* Several threads wanted one at once, for much of the time. */
    bool is_time_bound;    /* A harness is known to have run for a fixed time. */
    int exit_status;
    struct ppu_results results;
};

static inline void ppu_measurement_free(struct ppu_measurement *measurement)
{
    ppu_results_free(&measurement->results);
}

ppu_status ppu_measurement_write(const struct ppu_measurement *measurement,
                                 struct ppu_profile *profile, struct ppu_error *err) PPU_MUST_CHECK;
/* Adds up, in a zeroed measurement, those of the `*count` runs that the profile was merged from. */
ppu_status ppu_measurement_read(const struct ppu_profile *profile,
                                struct ppu_measurement *measurement, size_t *count,
                                struct ppu_error *err) PPU_MUST_CHECK;

#endif
