/* What records a command. A new profiler is a file and a row in run.c. */
#ifndef PPU_CAPTURE_RECORDER_H
#define PPU_CAPTURE_RECORDER_H

#include "base/observer.h"
#include "capture/child.h"
#include "capture/run.h"
#include "profile/profile.h"

struct ppu_recording {
    const struct ppu_run_options *options;
    const struct ppu_notes *notes;
    const struct ppu_recorder *recorder;
    const char **argv;
    char *folder; /* For the recorder's files. */
    size_t hz;    /* The recorder may lower it. */
    struct ppu_child child;
    struct ppu_child_outcome outcome;

    /* What was recorded. */
    bool has_run;
    bool keeps_folder; /* For the caller to set. */
    struct ppu_names files;
    /* What to try if most stacks are shallow. */
    const char *unwinding_advice;

    pid_t perf; /* While it runs. */
    int perf_control;
    const struct ppu_cancel *cancel;
};

struct ppu_recorder {
    const char *name;
    const char *blind_spots; /* Why it may hold less than the command's CPU time. */
    /* Leaves recording->child held, and ready to be recorded. A failure leaves nothing running. */
    ppu_status (*start)(struct ppu_recording *recording, struct ppu_error *err);
    /* Follows every start that worked. Lists the files. */
    ppu_status (*finish)(struct ppu_recording *recording, struct ppu_error *err);
};

extern const struct ppu_recorder ppu_perf_recorder, ppu_gperftools_recorder;

/* Runs the command into a zeroed recording, which the caller frees on failure too. It forwards the
 * process's signals meanwhile, so it is for programs, not libraries. */
ppu_status ppu_record(const struct ppu_run_options *options, const struct ppu_observer *observer,
                      struct ppu_recording *recording, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_recording_free(struct ppu_recording *recording);
/* Warns of what the profile seems to lack. False if it is empty. */
bool ppu_recording_judge(const struct ppu_recording *recording, const struct ppu_profile *profile,
                         bool is_filtered);
ppu_status ppu_recording_refuse_empty(const struct ppu_recording *recording, bool is_filtered,
                                      struct ppu_error *err);

/* PPU_USAGE unless it is NULL, auto, fp, dwarf or dwarf,SIZE. */
ppu_status ppu_call_graph_check(const char *call_graph, struct ppu_error *err) PPU_MUST_CHECK;

#endif
