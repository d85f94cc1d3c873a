/* The one table that drives parsing, -help, the manual and the completions. */
#ifndef PPU_CMD_FLAGS_H
#define PPU_CMD_FLAGS_H

#include "cli.h"

enum flag_kind {
    FLAG_BOOL,          /* bool */
    FLAG_TEXT,          /* const char *; an empty value means none. */
    FLAG_EXACT_TEXT,    /* const char *; an empty value is a value. */
    FLAG_OPTIONAL_TEXT, /* const char *; takes a value only after `=`, and is ".*" without. */
    FLAG_LIST,          /* struct ppu_names */
    FLAG_COUNT,         /* size_t, from 1 */
    FLAG_SECONDS,       /* int64_t, whole seconds */
    FLAG_SIZE,          /* size_t, with an optional unit */
    FLAG_DURATION,      /* int64_t, nanoseconds */
    FLAG_RATE,          /* double */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that a row reads best. */
struct flag {
    const char *name;
    enum flag_kind kind;
    size_t offset;     /* In struct cli. */
    unsigned commands; /* CMD_ bits, and FROM_ENV. */
    const char *value; /* FILE, DIR, another word in capitals, or choices such as "a|b". */
    const char *help;  /* With the default, unless that is off or none. */
    char letter;       /* A short form, or 0. */
};

/* PPROF_UPLOAD_<NAME> sets a default. */
enum { FROM_ENV = 1 << 16 };

struct flag_group {
    const char *title;
    const struct flag *flags;
    size_t count;
};

extern const struct flag_group flag_groups[];
extern const size_t flag_group_count;

/* Steps through the flags of the commands in `command_bits`; start from a zeroed cursor. */
struct flag_cursor {
    size_t group;
    size_t next;
};
const struct flag *flag_next(struct flag_cursor *cursor, unsigned command_bits);
struct ppu_short_text flag_variable(const struct flag *flag);

#endif
