/* What recorders share: putting their code and settings into a command, and taking its files. */
#ifndef PPU_CAPTURE_INJECT_H
#define PPU_CAPTURE_INJECT_H

#include "base/path.h"
#include "capture/recorder.h"

/* The files of inject/. */
extern const char ppu_inject_go_exec_sh[], ppu_inject_native_sh[];
extern const char ppu_inject_pytest_plugin_py[], ppu_inject_node_vitest_cjs[];
extern const char ppu_inject_node_cjs[], ppu_inject_node_children_cjs[],
    ppu_inject_node_origins_cjs[], ppu_inject_node_report_cjs[], ppu_inject_node_sources_cjs[],
    ppu_inject_node_weights_cjs[];

/* Writes an executable file into the recording's folder, for the command to use. */
ppu_status ppu_inject_file(struct ppu_recording *recording, const char *name, const char *text,
                           struct ppu_error *err) PPU_MUST_CHECK;
/* "NAME=VALUE" sets a variable for the command, and "NAME" removes it. */
ppu_status ppu_inject_variable(struct ppu_recording *recording, struct ppu_error *err,
                               const char *format, ...) PPU_PRINTF(3, 4) PPU_MUST_CHECK;
/* Tells our scripts the user's own way of starting a program. `command` may be NULL or empty. */
ppu_status ppu_inject_launcher(struct ppu_recording *recording, const char *command,
                               struct ppu_error *err) PPU_MUST_CHECK;
/* Makes the command's process, with the variables so far. */
ppu_status ppu_recording_hold(struct ppu_recording *recording, struct ppu_error *err)
    PPU_MUST_CHECK;

/* Asks a tool. `output` stays empty, and `*works` false, if it is missing or fails. */
ppu_status ppu_recording_ask(const struct ppu_recording *recording, const char *const *argv,
                             struct ppu_buffer *output, bool *works, struct ppu_error *err)
    PPU_MUST_CHECK;

/* Appends the paths in the folder whose names match, but for empty files. */
ppu_status ppu_recording_collect(const struct ppu_recording *recording, const char *pattern,
                                 struct ppu_names *paths, struct ppu_error *err) PPU_MUST_CHECK;
/* The process that a file is named after, which is the first number in its name, or 0. */
pid_t ppu_process_of_file(const char *path);
/* Marks the process of each file that matches: as sampled, unless the file is empty. Its
 * descendants count as not sampled, unless files of their own mark them. */
ppu_status ppu_recording_mark(struct ppu_recording *recording, const char *pattern,
                              struct ppu_error *err) PPU_MUST_CHECK;
/* Writes a profile that we made into the folder, and lists it, unless it has no samples. */
ppu_status ppu_recording_add_profile(struct ppu_recording *recording, const char *name,
                                     struct ppu_profile *profile, struct ppu_error *err)
    PPU_MUST_CHECK;
/* For files whose format cannot say what we measured: reads those that match, and appends
 * copies whose last column is called `column`. */
ppu_status ppu_recording_collect_as(const struct ppu_recording *recording, const char *pattern,
                                    const char *column, struct ppu_names *paths,
                                    struct ppu_error *err) PPU_MUST_CHECK;

/* command.c */

/* Whether an argument has this text, apart from the folders in its paths. */
bool ppu_command_mentions(const struct ppu_recording *recording, const char *text);
bool ppu_command_is(const struct ppu_recording *recording, const char *programs);
/* Whether it is a shell, a script for one, or a tool such as make, which may start anything. */
bool ppu_command_is_launcher(const struct ppu_recording *recording);
/* The value in the last "FLAG=VALUE" or "FLAG VALUE", or NULL. */
const char *ppu_command_flag(const struct ppu_recording *recording, const char *flag);
/* The user's value, from `env NAME=VALUE PROGRAM` or the environment, or NULL. */
const char *ppu_command_variable(const struct ppu_recording *recording, const char *name);
/* Adds `ours` to one end of the list that the command would get in that variable. `ours` is NULL
 * after a lack of memory. */
enum ppu_list_end { PPU_AT_FRONT, PPU_AT_BACK };
ppu_status ppu_command_extend(struct ppu_recording *recording, const char *name,
                              enum ppu_list_end end, const char *ours, const char *separator,
                              struct ppu_error *err) PPU_MUST_CHECK;

#endif
