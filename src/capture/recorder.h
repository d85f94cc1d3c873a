/* What records a command. A new profiler is a file and a row in choose.c. */
#ifndef PPU_CAPTURE_RECORDER_H
#define PPU_CAPTURE_RECORDER_H

#include "base/buffer.h"
#include "base/observer.h"
#include "capture/attach.h"
#include "capture/run.h"
#include "profile/profile.h"

/* A command line as auto sees it: after any `env NAME=VALUE`, and a script as its interpreter. */
struct ppu_invocation {
    struct ppu_bytes program; /* Without its folder. */
    char *const *arguments;
    size_t count;
};

struct ppu_recording {
    const struct ppu_run_options *options;
    const struct ppu_notes *notes;
    const struct ppu_cancel *cancel;
    const struct ppu_recorder *recorder;
    struct ppu_names argv;
    struct ppu_names env; /* Changes for the command, as in struct ppu_command. */
    char *folder;         /* For the recorder's files. */
    size_t hz;            /* The recorder may change it. */
    bool is_folder_in_environment;
    const struct ppu_target *target; /* NULL for a command. */
    struct ppu_child child;
    struct ppu_child_outcome outcome;

    /* What was recorded. */
    bool has_run;
    bool keeps_folder; /* For the caller to set. */
    struct ppu_names files;
    struct ppu_names heap_files;
    enum ppu_type heap_type;
    /* What to try if most stacks are shallow; NULL if no unwinder can have lost its way. */
    const char *unwinding_advice;

    pid_t perf; /* While it runs. */
    int perf_control;
};

struct ppu_recorder {
    const char *name;
    const char *language; /* Cloud Profiler's label, or NULL. */
    bool has_heap;
    /* Of the command's CPU time that a sound profile holds. 0 if tools are left out by design. */
    double least_share;
    int64_t tool_nanos;      /* Taken off first, for start-up and launchers. */
    const char *blind_spots; /* Why it may hold less. */
    /* Whether auto chooses it. NULL for those that take any command. */
    bool (*claims)(const struct ppu_invocation *invocation);
    /* Leaves recording->child held, and ready to be recorded. A failure leaves nothing running. */
    ppu_status (*start)(struct ppu_recording *recording, struct ppu_error *err);
    /* Runs once in each sampling period. May be NULL. */
    void (*watch)(void *recording);
    /* Follows every start that worked. Lists the files. */
    ppu_status (*finish)(struct ppu_recording *recording, struct ppu_error *err);
};

extern const struct ppu_recorder ppu_perf_recorder, ppu_gperftools_recorder, ppu_go_recorder,
    ppu_node_recorder, ppu_python_recorder, ppu_java_recorder, ppu_cargo_recorder;

/* choose.c */

/* The recorder, and the one to try if that cannot start, or NULL. */
struct ppu_recorder_choice {
    const struct ppu_recorder *first, *fallback;
};
/* PPU_USAGE for options that cannot be right. */
ppu_status ppu_recorder_choose(const struct ppu_run_options *run,
                               struct ppu_recorder_choice *choice, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Scripts are not looked into. */
struct ppu_invocation ppu_invocation_of(const struct ppu_names *command);

/* run.c */

/* Records the command, or else `target`, into a zeroed recording, which the caller frees on failure
 * too. It forwards the process's signals to a command meanwhile, so it is for programs, not
 * libraries. */
ppu_status ppu_record(const struct ppu_run_options *options, struct ppu_recorder_choice choice,
                      const struct ppu_target *target, const struct ppu_observer *observer,
                      struct ppu_recording *recording, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_recording_free(struct ppu_recording *recording);

/* judge.c */

/* Warns of what the CPU profile seems to lack. False if it is empty. */
bool ppu_recording_judge(const struct ppu_recording *recording, const struct ppu_profile *profile,
                         bool is_filtered);
/* Whether it used too little CPU time to be sure of a sample. */
bool ppu_recording_was_idle(const struct ppu_recording *recording);
ppu_status ppu_recording_refuse_empty(const struct ppu_recording *recording, bool is_filtered,
                                      struct ppu_error *err);

#endif
