/* Child processes, whose words no shell interprets. Safe beside threads and gRPC. */
#ifndef PPU_BASE_PROCESS_H
#define PPU_BASE_PROCESS_H

#include "base/buffer.h"
#include "base/cancel.h"

#include <sys/types.h>

/* Values for a standard stream, beside a descriptor above 2. */
enum { PPU_STREAM_INHERIT = 0, PPU_STREAM_NULL = -1, PPU_STREAM_OUR_STDERR = 2 };

struct ppu_command {
    const char *const *argv; /* Ends with NULL; argv[0] is looked up in PATH. */
    /* Changes to our environment, ending with NULL: "NAME=VALUE" sets, "NAME" removes. */
    const char *const *env;
    const char *folder; /* To run in; NULL for ours. */
    int stdin_fd, stdout_fd, stderr_fd;
    bool own_group; /* Leads a new process group, so that its children can be ended with it. */
};

/* The child starts with default signal handling. errno tells why a start failed. */
ppu_status ppu_process_start(const struct ppu_command *command, pid_t *pid, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Our environment with such changes. It borrows the strings. NULL when out of memory. */
const char **ppu_process_environment(const char *const *changes) PPU_MUST_CHECK;
/* Waits, and returns the exit status as a shell gives it: 128 + N after signal N. It is -1 if
 * SIGCHLD is ignored, which ppu_process_run copes with. */
int ppu_process_wait(pid_t pid);

struct ppu_exchange {
    struct ppu_bytes input;    /* Its stdin; the child need not read it all. */
    struct ppu_buffer *output; /* Its stdout. NULL leaves command->stdout_fd in force. */
    struct ppu_buffer *errors; /* The first 64 KiB of its stderr. NULL likewise. */
    size_t output_limit;       /* PPU_LIMIT beyond this; 0 for none. */
    int64_t timeout;           /* Nanoseconds; 0 for none. */
    const struct ppu_cancel *cancel;
    void (*while_waiting)(void *context); /* Called many times a second, unless NULL. */
    void *context;
};

/* Runs a command to its end. An exit status other than 0 is no error here. On any error the
 * child has been killed and reaped. */
ppu_status ppu_process_run(const struct ppu_command *command, const struct ppu_exchange *exchange,
                           int *exit_status, struct ppu_error *err) PPU_MUST_CHECK;

/* Splits a command into the empty `words`. Quotes and backslashes group as in a shell, and nothing
 * is expanded. A NULL follows the last word, so that `items` is an argv. PPU_USAGE if a quote is
 * not closed, or there is no word. */
ppu_status ppu_words_split(const char *text, struct ppu_names *words, struct ppu_error *err)
    PPU_MUST_CHECK;

/* Whether PATH holds an executable of this name. `path`, unless NULL, gets where. */
bool ppu_program_find(const char *name, struct ppu_buffer *path);

#endif
