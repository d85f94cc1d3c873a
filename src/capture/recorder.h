/* What records a command. A new profiler is a file and a row in choose.c. */
#ifndef PPU_CAPTURE_RECORDER_H
#define PPU_CAPTURE_RECORDER_H

#include "base/buffer.h"
#include "base/observer.h"
#include "capture/attach.h"
#include "capture/harness/tap.h"
#include "capture/run.h"
#include "capture/watch.h"
#include "harness/results.h"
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
    struct ppu_invocation invocation;  /* The command as the user gave it. */
    struct ppu_names script_line;      /* The words after "#!", if its program is a script. */
    struct ppu_invocation interpreter; /* That line, or else the invocation again. */
    struct ppu_names argv;
    struct ppu_names env; /* Changes for the command, as in struct ppu_command. */
    char *folder;         /* For the recorder's files. */
    size_t hz;            /* The recorder may change it. */
    bool counts_by_ticks; /* Such a recorder counts too much on a busy machine. */
    bool is_folder_in_environment;
    const struct ppu_target *target; /* NULL for a command. */
    struct ppu_child child;
    struct ppu_watch watch;
    void *state; /* The recorder's own, from its start to its finish. */
    struct {
        unsigned in_play;   /* A bit for each collector of results. */
        int64_t start_time; /* By the clock that dates files. */
        struct ppu_tap output, file;
    } harness;
    int64_t round_start;
    bool keeps_folder; /* For the caller to set. */

    /* What the last round recorded. Without -every there is only one. */
    bool has_run;
    bool has_ended;
    bool was_folder_full;
    struct ppu_child_outcome outcome;
    struct ppu_usage usage;
    struct ppu_results results; /* Of a benchmark harness. */
    bool is_time_bound; /* A harness ran for a fixed time, whether or not it gave results. */
    struct ppu_names files;
    struct ppu_names heap_files;
    enum ppu_type heap_type;
    /* What to try if most stacks are shallow; NULL if no unwinder can have lost its way. */
    const char *unwinding_advice;
    const char *why_no_samples; /* NULL unless the recorder knows that it could take none. */
};

struct ppu_recorder {
    const char *name;
    const char *language; /* Cloud Profiler's label, or NULL. */
    bool has_heap;
    const char *blind_spots; /* Why time may not be sampled. */
    enum ppu_role role;      /* Each process has it, unless `finish` gives another. */
    bool looks_each_period;  /* Else a look in every few periods is enough. */
    /* Whether auto chooses it. NULL for those that take any command. */
    bool (*claims)(const struct ppu_invocation *invocation);
    /* Leaves recording->child held, and ready to be recorded. A failure leaves nothing running. */
    ppu_status (*start)(struct ppu_recording *recording, struct ppu_error *err);
    /* These two get the recording, and run on the watch's thread. They may be NULL. */
    ppu_thread_visitor *visit;
    void (*after_look)(void *recording);
    /* Lists the files of a round while the command runs on. NULL if the recorder cannot. After a
     * failure the round goes on. */
    ppu_status (*cut)(struct ppu_recording *recording, struct ppu_error *err);
    /* Follows every start that worked. Lists the files, and marks the processes in `usage`. */
    ppu_status (*finish)(struct ppu_recording *recording, struct ppu_error *err);
};

extern const struct ppu_recorder ppu_perf_recorder, ppu_gperftools_recorder, ppu_go_recorder,
    ppu_node_recorder, ppu_python_recorder, ppu_java_recorder, ppu_cargo_recorder;

/* choose.c */

/* The recorders to try in turn, up to the first NULL. */
struct ppu_recorder_choice {
    const struct ppu_recorder *recorders[4];
};
/* PPU_USAGE for options that cannot be right. */
ppu_status ppu_recorder_choose(const struct ppu_run_options *run,
                               struct ppu_recorder_choice *choice, struct ppu_error *err)
    PPU_MUST_CHECK;
/* command.c */

/* Gives the command's program and its arguments. It does not look into a script. */
struct ppu_invocation ppu_invocation_of(const struct ppu_names *command);
/* If the program is a script, replaces the invocation with its #! line, whose words go to `words`.
 */
ppu_status ppu_invocation_follow_script(struct ppu_invocation *invocation, struct ppu_names *words,
                                        struct ppu_error *err) PPU_MUST_CHECK;

/* run.c */

/* Starts to record the command, or else `target`. The caller frees the recording on failure too.
 * It forwards the process's signals to a command, so it is for programs, not libraries. */
ppu_status ppu_recording_start(const struct ppu_run_options *options,
                               struct ppu_recorder_choice choice, const struct ppu_target *target,
                               const struct ppu_observer *observer, struct ppu_recording *recording,
                               struct ppu_error *err) PPU_MUST_CHECK;
/* Waits for the end of a round, whose files replace those of the round before. Call it until
 * `has_ended`, whatever it returns. */
ppu_status ppu_recording_next(struct ppu_recording *recording, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Takes the round's `usage` and `outcome`. A recorder's `cut` calls it at the moment of the cut. */
ppu_status ppu_recording_end_round(struct ppu_recording *recording, struct ppu_error *err)
    PPU_MUST_CHECK;
void ppu_recording_free(struct ppu_recording *recording);

/* harness/collect.c */

/* Follows the recorder's own changes to the command, and may be repeated for another recorder. */
ppu_status ppu_harness_prepare(struct ppu_recording *recording, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Fills `results`. Results that cannot be read set `is_time_bound` instead, and are no error. */
ppu_status ppu_harness_collect(struct ppu_recording *recording, struct ppu_error *err)
    PPU_MUST_CHECK;

/* measure.c: notes in the CPU profile what `compare` needs to know of the run. */
ppu_status ppu_recording_add_measurement(const struct ppu_recording *recording,
                                         struct ppu_profile *profile, struct ppu_error *err)
    PPU_MUST_CHECK;

/* judge.c */

#define PPU_FULL_FOLDER_HINT "make room there, or set TMPDIR to another folder"

/* For a failure to make or read the recorder's files: names a full folder, if there was one. */
void ppu_recording_blame_full_folder(const struct ppu_recording *recording, struct ppu_error *err);
bool ppu_profile_has_cpu_time(const struct ppu_profile *profile);
/* Adds the time that the CPU profile lacks, and warns if that is much or its stacks are shallow. */
ppu_status ppu_recording_judge(const struct ppu_recording *recording, struct ppu_profile *profile,
                               bool is_filtered, struct ppu_error *err) PPU_MUST_CHECK;
/* Whether it used too little CPU time to be sure of a sample. */
bool ppu_recording_was_idle(const struct ppu_recording *recording);
ppu_status ppu_recording_refuse_empty(const struct ppu_recording *recording, bool is_filtered,
                                      struct ppu_error *err);

#endif
