/* How the library speaks without printing. */
#ifndef PPU_BASE_NOTE_H
#define PPU_BASE_NOTE_H

#include "base/error.h"

#include <stdbool.h>

enum ppu_note_level {
    PPU_NOTE_DETAIL,  /* Shown under -verbose only. */
    PPU_NOTE_STATUS,  /* Progress, shown without a prefix. */
    PPU_NOTE_CHANGE,  /* The user's data was changed, or something was assumed. */
    PPU_NOTE_WARNING, /* The result is probably not what the user wants. */
};

/* Why a profile may be false or misleading. Each has a code in note.c, which scripts rely on. */
enum ppu_flaw {
    PPU_FLAW_NONE, /* The note is not a warning about the data. */
    PPU_FLAW_TRUNCATED,
    PPU_FLAW_LOST_SAMPLES,
    PPU_FLAW_COUNTED_TWICE,
    PPU_FLAW_UNSCALED,
    PPU_FLAW_NOT_PRUNED,
    PPU_FLAW_NO_SYMBOLS,
    PPU_FLAW_UNREAD_FILE,
    PPU_FLAW_MAY_REPEAT,
    PPU_FLAW_EMPTY,
    PPU_FLAW_NEGATIVE,
    PPU_FLAW_UNNAMED,
    PPU_FLAW_SHALLOW_STACKS,
    PPU_FLAW_MISSING_TIME,
    PPU_FLAW_IMPOSSIBLE_PERIOD,
    PPU_FLAW_IMPOSSIBLE_DURATION,
    PPU_FLAW_INTERPRETER,
    PPU_FLAW_DIFFERENCE,
    PPU_FLAW_IMPOSSIBLE_TIME,
    PPU_FLAW_TIME_BOUND,
    PPU_FLAW_ONE_SIDED,
    PPU_FLAW_SAME_CODE,
};

struct ppu_note {
    enum ppu_note_level level;
    enum ppu_flaw flaw;
    const char *text; /* One raw line. */
};

/* `emit` may run on several threads at once. It escapes what it shows. */
struct ppu_notes {
    void (*emit)(void *context, const struct ppu_note *note);
    void *context;
};

/* `notes` may be NULL or zeroed, which discards the line. */
void ppu_notes_emit(const struct ppu_notes *notes, enum ppu_note_level level, enum ppu_flaw flaw,
                    const char *format, ...) PPU_PRINTF(4, 5);
const char *ppu_flaw_code(enum ppu_flaw flaw);
/* Whether the numbers are known to be false, and not just incomplete. That stops an upload. */
bool ppu_flaw_is_falsehood(enum ppu_flaw flaw);

#define ppu_tell(notes, level, ...) ppu_notes_emit((notes), (level), PPU_FLAW_NONE, __VA_ARGS__)
#define ppu_detail(notes, ...) ppu_tell((notes), PPU_NOTE_DETAIL, __VA_ARGS__)
#define ppu_say(notes, ...) ppu_tell((notes), PPU_NOTE_STATUS, __VA_ARGS__)
#define ppu_note(notes, ...) ppu_tell((notes), PPU_NOTE_CHANGE, __VA_ARGS__)
#define ppu_warn(notes, ...) ppu_tell((notes), PPU_NOTE_WARNING, __VA_ARGS__)
/* A warning about the data itself. */
#define ppu_warn_of(notes, flaw, ...) ppu_notes_emit((notes), PPU_NOTE_WARNING, (flaw), __VA_ARGS__)

#endif
