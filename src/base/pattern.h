/* Regular expressions, with a bound on the work that all the matches of one may take. */
#ifndef PPU_BASE_PATTERN_H
#define PPU_BASE_PATTERN_H

#include "base/bytes.h"
#include "base/cancel.h"

/* Zeroed matches nothing. One thread at a time. */
struct ppu_pattern {
    void *code;
    void *match;
    void *limits;
    const struct ppu_cancel *cancel; /* May be set at any time. */
    uint64_t steps_left;
    uint64_t steps_per_subject; /* What each one adds to steps_left, beside its size. */
    bool gave_up;               /* A match ran into the limit; see ppu_pattern_check. */
};

/* NULL or empty `text` leaves the pattern zeroed. With `whole`, all of a subject must match. */
ppu_status ppu_pattern_compile(const char *text, bool whole, struct ppu_pattern *pattern,
                               struct ppu_error *err) PPU_MUST_CHECK;
bool ppu_pattern_matches(struct ppu_pattern *pattern, struct ppu_bytes subject);
/* An error if any match so far was cut short or cancelled, since its answer may be wrong. */
ppu_status ppu_pattern_check(const struct ppu_pattern *pattern, struct ppu_error *err)
    PPU_MUST_CHECK;
void ppu_pattern_free(struct ppu_pattern *pattern);

#endif
