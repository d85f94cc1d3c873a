/* The CPU time that the kernel counted for each process of a recording. A profile's total is made
 * to agree with it: what no sample covers becomes the frame PPU_NOT_SAMPLED. */
#ifndef PPU_CAPTURE_USAGE_H
#define PPU_CAPTURE_USAGE_H

#include "base/clock.h"
#include "harness/measurement.h"
#include "profile/profile.h"

#include <sys/types.h>

enum ppu_role {
    PPU_ROLE_UNSAMPLED, /* It belongs in the profile, but the recorder has nothing of it. */
    PPU_ROLE_SAMPLED,
    PPU_ROLE_LEFT_OUT, /* A build tool, whose time is not the program's. */
};

struct ppu_process_usage {
    pid_t id;
    pid_t parent;
    struct ppu_short_text name;
    int64_t cpu_nanos;
    int64_t unseen_nanos; /* Children that came and went between two looks used this. */
    enum ppu_role role;
    int64_t busy_nanos;     /* While a thread of it wanted a core. */
    int64_t parallel_nanos; /* The part of that while another of the command's threads did too. */
};

/* Zeroed is empty; free(usage.processes.items) releases it. */
struct ppu_usage {
    PPU_ARRAY(struct ppu_process_usage) processes;
    int64_t waiting_nanos; /* While no thread wanted a core. */
};

void ppu_usage_mark(struct ppu_usage *usage, pid_t process, enum ppu_role role);
void ppu_usage_mark_descendants(struct ppu_usage *usage, pid_t process, enum ppu_role role);
/* Without the processes that are left out. */
int64_t ppu_usage_total(const struct ppu_usage *usage);
bool ppu_usage_is_parallel(const struct ppu_usage *usage);

/* Scales the CPU profile's times, which total `sampled_nanos`, down to what can have been used, and
 * returns their new total. The counts of samples stay as they are. */
int64_t ppu_usage_trim(const struct ppu_usage *usage, struct ppu_profile *profile,
                       int64_t sampled_nanos);

/* The time that ppu_usage_complete added, and the largest part of it. */
struct ppu_unsampled {
    int64_t nanos;
    const char *most_in; /* A process's name, or NULL. It lies in the usage. */
    bool is_most_in_unsampled_process;
};

/* Adds what the CPU profile, whose samples total `sampled_nanos`, lacks. */
ppu_status ppu_usage_complete(const struct ppu_usage *usage, struct ppu_profile *profile,
                              int64_t sampled_nanos, struct ppu_unsampled *unsampled,
                              struct ppu_error *err) PPU_MUST_CHECK;

#endif
