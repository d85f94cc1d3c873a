/* Keeps the two trees of `compare -against`, and the processes that run in them. */
#ifndef PPU_AGAINST_SIDES_H
#define PPU_AGAINST_SIDES_H

#include "against/checkout.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/note.h"
#include "base/path.h"
#include "profile/subtract.h"

#include <sys/types.h>

struct ppu_tree_side {
    struct ppu_path top;
    struct ppu_path working_folder;
    struct ppu_path profiles; /* It has a folder for each run, named by its number. */
    struct ppu_path log;      /* This file has what the last process printed. */
    struct ppu_names command;
    struct ppu_names env; /* These are changes, as in struct ppu_command. */
    pid_t process;
    int status; /* The last process ended so, as a shell gives it. */
};

/* The base runs in a checkout of ours, and the new side in the user's tree. */
struct ppu_sides {
    char *folder; /* It holds all that we make. */
    struct ppu_tree_side items[PPU_SIDE_COUNT];
    size_t redirected_count; /* The base's last so many variables were redirected to its tree. */
    const struct ppu_cancel *cancel;
};

/* Checks the base out. `hidden_variables`, which ends with NULL, are kept from the processes. */
ppu_status ppu_sides_open(struct ppu_sides *sides, const struct ppu_checkout *checkout,
                          const char *const *hidden_variables, const struct ppu_cancel *cancel,
                          struct ppu_error *err) PPU_MUST_CHECK;
/* Tells whether an absolute path leads into the user's tree, maybe by a symbolic link. `inside`
 * gets what follows the tree's top: "" or "/src". */
bool ppu_sides_find_in_users_tree(const struct ppu_sides *sides, struct ppu_bytes path,
                                  struct ppu_path *inside);
/* Call this before the build. It redirects the environment as ppu_sides_set_command does. */
ppu_status ppu_sides_redirect_variables(struct ppu_sides *sides, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Call this after the build. It gives each side the command. For the base, a path in it or in the
 * environment that leads into the user's tree becomes that of the base's own file. */
ppu_status ppu_sides_set_command(struct ppu_sides *sides, const struct ppu_names *command,
                                 struct ppu_error *err) PPU_MUST_CHECK;
/* Starts `argv` in a side's working folder. A `core` of -1 leaves it free to use any. */
ppu_status ppu_side_start(struct ppu_tree_side *side, const char *const *argv, int core,
                          struct ppu_error *err) PPU_MUST_CHECK;
/* Waits for all that were started, and kills those that still run when the steady clock shows
 * `deadline`. */
ppu_status ppu_sides_wait(struct ppu_sides *sides, int64_t deadline, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Ends what still runs, and removes the folder. */
void ppu_sides_close(struct ppu_sides *sides);

/* own_code.c: checks a profile of the base. Fails if that ran code from the user's tree or an
 * installed copy of it. Says so if it ran the same binary as the new side has, or no code of its
 * own tree. */
ppu_status ppu_check_own_code(const struct ppu_sides *sides, const struct ppu_profile *profile,
                              const struct ppu_notes *notes, struct ppu_error *err) PPU_MUST_CHECK;

#endif
