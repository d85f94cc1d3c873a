/* A report records what a command did, for its caller to show. */
#ifndef PPU_COMMAND_REPORT_H
#define PPU_COMMAND_REPORT_H

#include "command/options.h"

#include <pthread.h>

struct ppu_warning {
    enum ppu_flaw flaw;
    const char *text;
};

struct ppu_report {
    struct ppu_source_log source_log;
    struct ppu_uploads uploads;
    const char *project; /* The project and the version may be NULL. */
    const char *version;
    PPU_ARRAY(struct ppu_warning) warnings; /* Only the first thousand are kept. */
    size_t warning_count;
    bool has_not_passed; /* A comparison ended in a regression, or undecided. */
    bool lost_a_warning; /* There was no memory to keep a warning. */

    /* Commands work under this observer, which keeps the warnings and passes all on to `outer`. */
    struct ppu_observer observer;
    const struct ppu_observer *outer;
    pthread_mutex_t lock;
    struct ppu_arena texts;
};

/* The report must not move afterwards. */
void ppu_report_init(struct ppu_report *report, const struct ppu_observer *outer);
void ppu_report_free(struct ppu_report *report);
/* Returns a copy that lives as long as the report, or NULL when out of memory. */
const char *ppu_report_keep(struct ppu_report *report, const char *text);
/* Tells whether -keep_going passed over an error. */
bool ppu_report_is_partial(const struct ppu_report *report);
/* Fails if a warning about the data could not be kept, and under -strict if there was any. */
ppu_status ppu_report_check_strictly(const struct ppu_report *report, bool strict,
                                     struct ppu_error *err) PPU_MUST_CHECK;
/* Appends the warnings as Markdown. */
void ppu_report_add_warnings(const struct ppu_report *report, struct ppu_buffer *out);
/* Appends to the file of -summary, which it creates if need be. Does nothing if `path` is NULL. */
ppu_status ppu_summary_append(const char *path, struct ppu_bytes text, struct ppu_error *err)
    PPU_MUST_CHECK;

#endif
