/* A recording's CPU samples one by one, for a caller who knows what each thread used and when. */
#ifndef PPU_FORMAT_JFR_TIMELINE_H
#define PPU_FORMAT_JFR_TIMELINE_H

#include "format/format.h"

enum ppu_jfr_sampler {
    PPU_JFR_IN_JAVA,   /* By the wall clock, of a thread that runs or waits for a core. */
    PPU_JFR_IN_NATIVE, /* By the wall clock, of a thread that may also be blocked. */
    PPU_JFR_ON_CPU,    /* By the thread's CPU clock, from JDK 25 on. */
};

struct ppu_jfr_moment {
    int64_t time_nanos; /* Since 1970. */
    int64_t cpu_nanos;  /* What a sample by the CPU clock stands for. */
    uint32_t stack;
    enum ppu_jfr_sampler sampler;
};

struct ppu_jfr_stack {
    struct ppu_sample sample; /* Its depth is 0 if the JVM could not walk it. */
    int64_t thread;           /* The kernel's id, or 0 for a virtual thread. */
};

/* The location ids of many stacks, one after another. */
PPU_NAMED_ARRAY(ppu_jfr_frames, uint32_t);

/* Zeroed is empty. */
struct ppu_jfr_timeline {
    struct ppu_profile *profile; /* A CPU profile with the locations and labels, but no samples. */
    int64_t start_nanos;
    PPU_ARRAY(struct ppu_jfr_moment) moments; /* In no order. */
    PPU_ARRAY(struct ppu_jfr_stack) stacks;
    struct ppu_jfr_frames frames;
};

/* Reads the file from its current position. Free the timeline on failure too. */
ppu_status ppu_jfr_timeline_read(int fd, const struct ppu_cancel *cancel,
                                 struct ppu_jfr_timeline *timeline, const struct ppu_notes *notes,
                                 struct ppu_error *err) PPU_MUST_CHECK;
void ppu_jfr_timeline_free(struct ppu_jfr_timeline *timeline);

#endif
