#include "base/note.h"

#include <stdarg.h>
#include <stdio.h>

void ppu_notes_emit(const struct ppu_notes *notes, enum ppu_note_level level, enum ppu_flaw flaw,
                    const char *format, ...)
{
    if (!notes || !notes->emit) {
        return;
    }
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    notes->emit(notes->context, &(struct ppu_note){level, flaw, text});
}

const char *ppu_flaw_code(enum ppu_flaw flaw)
{
    static const char *const codes[] = {
        [PPU_FLAW_NONE] = "",
        [PPU_FLAW_TIME_BOUND] = "time_bound",
        [PPU_FLAW_ONE_SIDED] = "one_sided",
        [PPU_FLAW_SAME_CODE] = "same_code",
        [PPU_FLAW_TRUNCATED] = "truncated",
        [PPU_FLAW_LOST_SAMPLES] = "lost_samples",
        [PPU_FLAW_COUNTED_TWICE] = "counted_twice",
        [PPU_FLAW_UNSCALED] = "unscaled",
        [PPU_FLAW_NOT_PRUNED] = "not_pruned",
        [PPU_FLAW_NO_SYMBOLS] = "no_symbols",
        [PPU_FLAW_UNREAD_FILE] = "unread_file",
        [PPU_FLAW_MAY_REPEAT] = "may_repeat",
        [PPU_FLAW_EMPTY] = "empty",
        [PPU_FLAW_NEGATIVE] = "negative_values",
        [PPU_FLAW_UNNAMED] = "unnamed",
        [PPU_FLAW_SHALLOW_STACKS] = "shallow_stacks",
        [PPU_FLAW_MISSING_TIME] = "missing_time",
        [PPU_FLAW_IMPOSSIBLE_PERIOD] = "impossible_period",
        [PPU_FLAW_IMPOSSIBLE_DURATION] = "impossible_duration",
        [PPU_FLAW_INTERPRETER] = "interpreter",
        [PPU_FLAW_DIFFERENCE] = "difference",
        [PPU_FLAW_IMPOSSIBLE_TIME] = "impossible_time",
    };
    return codes[flaw];
}

bool ppu_flaw_is_falsehood(enum ppu_flaw flaw)
{
    return flaw == PPU_FLAW_NEGATIVE || flaw == PPU_FLAW_DIFFERENCE ||
           flaw == PPU_FLAW_IMPOSSIBLE_TIME || flaw == PPU_FLAW_COUNTED_TWICE ||
           flaw == PPU_FLAW_UNSCALED || flaw == PPU_FLAW_MAY_REPEAT;
}
