/* The one table that drives the flags, -help, the manual, the completions and the library's
 * options. */
#ifndef PPU_SETTINGS_TABLE_H
#define PPU_SETTINGS_TABLE_H

#include "settings/settings.h"

#define PPU_DEFAULT_SERVICE "uploaded-profiles"

enum ppu_setting_kind {
    SETTING_BOOL,          /* bool */
    SETTING_TEXT,          /* const char *; an empty value means none. */
    SETTING_EXACT_TEXT,    /* const char *; an empty value is a value. */
    SETTING_OPTIONAL_TEXT, /* const char *; takes a value only after `=`, and is ".*" without. */
    SETTING_LIST,          /* struct ppu_names */
    SETTING_COUNT,         /* size_t, from 1 */
    SETTING_SECONDS,       /* int64_t, whole seconds */
    SETTING_SIZE,          /* size_t, with an optional unit */
    SETTING_DURATION,      /* int64_t, nanoseconds */
    SETTING_RATE,          /* double */
    SETTING_PERCENT,       /* double, as a fraction */
    SETTING_CHOICE,        /* An enum: the position among the choices, from 1; 0 if empty. */
    SETTING_TYPE,          /* enum ppu_type */
    SETTING_SYMBOLIZE,     /* struct ppu_symbolize_mode */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that a row reads best. */
struct ppu_setting {
    const char *name;
    enum ppu_setting_kind kind;
    size_t offset;     /* In struct ppu_settings. */
    unsigned users;    /* Their bits, and those below. */
    const char *value; /* FILE, DIR, another word in capitals, or choices such as "a|b". */
    const char *help;  /* With the default, unless that is off or none. */
    char letter;       /* A short form, or 0. */
};

enum {
    FROM_ENV = 1 << 24,          /* For a command, PPROF_UPLOAD_<NAME> sets a default. */
    INCIDENTAL = 1 << 25,        /* It cannot change what a source gives. */
    NAMES_DESTINATION = 1 << 26, /* With another value, the same profile is no second copy. */
};

struct ppu_setting_group {
    const char *title;
    const struct ppu_setting *settings;
    size_t count;
    bool is_incidental; /* All its settings are. */
};

extern const struct ppu_setting_group ppu_setting_groups[];
extern const size_t ppu_setting_group_count;

/* Steps through the settings of `users`; start from a zeroed cursor. */
struct ppu_setting_cursor {
    size_t group;
    size_t next;
};
const struct ppu_setting *ppu_setting_next(struct ppu_setting_cursor *cursor, unsigned users);
struct ppu_short_text ppu_setting_variable(const struct ppu_setting *setting);

static inline void *ppu_setting_field(const struct ppu_setting *setting,
                                      struct ppu_settings *settings)
{
    return (char *)settings + setting->offset;
}

/* values.c */

/* By its name or letter, with - for _. NULL if `users` have none. */
const struct ppu_setting *ppu_setting_find(struct ppu_bytes name, unsigned users);
/* Borrows `text`. On PPU_USAGE the message is what the value should have been: "true or false". */
ppu_status ppu_setting_store(const struct ppu_setting *setting, const char *text,
                             struct ppu_settings *settings, struct ppu_error *err) PPU_MUST_CHECK;

#endif
