/* The stack of a format whose events open and close calls. dotnet-trace writes such events out of
 * order, so a call may close while calls inside it stay open. */
#ifndef PPU_FORMAT_JSON_OPEN_CALLS_H
#define PPU_FORMAT_JSON_OPEN_CALLS_H

#include "format/json/call_tree.h"

struct ppu_open_call {
    uint32_t location;
    uint32_t position; /* In the tree. */
};

/* How the openings and closings of one location add up over all events. */
struct ppu_call_balance {
    bool is_ever_opened;
    int64_t unclosed;    /* Its openings less its closings. */
    size_t closed_early; /* Closings that wait for their opening. */
    double early_at;     /* They wait only within this moment. */
};

/* Set the reader, and zero the rest. */
struct ppu_open_calls {
    struct ppu_reader *reader;
    double now; /* The caller sets it to the time of each event. */
    struct ppu_call_tree tree;
    PPU_ARRAY(struct ppu_open_call) stack;             /* The outermost comes first. */
    size_t placed;                                     /* How many of those have their position. */
    PPU_KEYED_ARRAY(struct ppu_call_balance) balances; /* By location. */
};

void ppu_open_calls_free(struct ppu_open_calls *calls);
ppu_status ppu_open_calls_open(struct ppu_open_calls *calls, uint32_t location) PPU_MUST_CHECK;
/* False, with no change, if the innermost call is another. */
bool ppu_open_calls_close(struct ppu_open_calls *calls, uint32_t location);
/* Gives the innermost call's entry in the tree. Some call must be open. */
ppu_status ppu_open_calls_innermost(struct ppu_open_calls *calls, struct ppu_call **call)
    PPU_MUST_CHECK;

/* Every event, past and to come, must be counted before the first is mended. */
ppu_status ppu_open_calls_count(struct ppu_open_calls *calls, uint32_t location, bool opens)
    PPU_MUST_CHECK;
/* Closes a call that is not the innermost. Those inside it stay open if they will be closed later,
 * and else end with it. */
ppu_status ppu_open_calls_mend(struct ppu_open_calls *calls, uint32_t location) PPU_MUST_CHECK;

#endif
