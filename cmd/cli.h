/* The command line: what the flags fill in, and the commands that act on it. */
#ifndef PPU_CMD_CLI_H
#define PPU_CMD_CLI_H

#include "base/json.h"
#include "settings/table.h"

enum { EXIT_DONE, EXIT_FAILED, EXIT_USAGE, EXIT_PARTLY_DONE, EXIT_REGRESSION, EXIT_UNDECIDED };
/* `run` leaves the low numbers to its command, as env and timeout do. */
enum { EXIT_RUN_FAILED = 125 };

struct cli {
    const struct command *command;
    struct ppu_settings settings;
    struct ppu_observer observer;
    struct ppu_report report;
    /* The variables that we set for gRPC, and that a child is not to get. Ends with NULL. */
    const char *own_variables[4];
};

struct command {
    const char *name;
    unsigned bit;
    const char *arguments; /* For the usage line. */
    const char *summary;
    const char *examples;        /* One a line. */
    const char *usual_flags;     /* What most people need, with spaces between. */
    int (*run)(struct cli *cli); /* Returns the exit status, having printed any error. */
};

extern const struct command commands[];
extern const size_t command_count;
/* NULL if there is none. */
const struct command *command_named(const char *name);

int command_upload(struct cli *cli);
int command_merge(struct cli *cli);
int command_info(struct cli *cli);
int command_compare(struct cli *cli);
int command_run(struct cli *cli);
int command_grab(struct cli *cli);
int command_download(struct cli *cli);
int command_doctor(struct cli *cli);
int command_emulator(struct cli *cli);

/* parse.c. `cli->command` is set even when this fails. */
ppu_status cli_parse(struct cli *cli, int argc, char **argv, struct ppu_error *err) PPU_MUST_CHECK;
ppu_status cli_need_sources(const struct cli *cli, struct ppu_error *err) PPU_MUST_CHECK;

/* suggest.c */
/* Refuses a flag that the command does not have. */
ppu_status suggest_flag(const struct command *command, struct ppu_bytes name,
                        struct ppu_error *err);
/* NULL if none is near. */
const char *suggest_command(const char *word);

/* help.c */
void help_write(const struct command *command, bool lists_all_flags, struct ppu_buffer *out);
void help_write_usage(const struct command *command, struct ppu_buffer *out);

/* console.c */
struct ppu_observer console_observer(const struct cli *cli);
/* Prints the error, with the usage line if it is about usage, and returns the exit status. */
int console_fail(const struct cli *cli, const struct ppu_error *err);
/* Writes the result to stdout. An error if `text` ran out of memory, or the write fails. */
ppu_status console_print(const struct ppu_buffer *text, struct ppu_error *err) PPU_MUST_CHECK;
/* The exit status for work that ended with `status`; prints the error if there is one. */
int console_conclude(const struct cli *cli, ppu_status status, const struct ppu_error *err);

/* rounds.c */
struct rounds {
    struct cli *cli;
    int fd;
    bool has_any_arrived, has_any_failed;
};
void rounds_begin(struct rounds *rounds, struct cli *cli, int fd);
/* As outcome_tell, unless the rounds have been told. */
int rounds_conclude(const struct rounds *rounds, ppu_status status, const struct ppu_error *err);

/* outcome.c: prints the links or, under -json, the report to `fd`, and obeys -open. `err` holds
 * the run's error unless `status` is PPU_OK. Returns the exit status. */
int outcome_tell(const struct cli *cli, int fd, ppu_status status, const struct ppu_error *err);
/* Adds the members that every command's report ends with, and ends it. `err` may be NULL. */
void outcome_end_json(const struct ppu_report *report, const struct ppu_error *err,
                      struct ppu_json_stream *json);
void outcome_put_sources(const struct ppu_source_names *sources, struct ppu_json_stream *json);
void browser_open(const struct cli *cli, const char *link);
void browser_open_file(const struct cli *cli, const char *path);

#endif
