/* How the library speaks without printing. */
#ifndef PPU_BASE_NOTE_H
#define PPU_BASE_NOTE_H

#include "base/error.h"

enum ppu_note_level {
    PPU_NOTE_DETAIL,  /* Shown under -verbose only. */
    PPU_NOTE_STATUS,  /* Progress, shown without a prefix. */
    PPU_NOTE_CHANGE,  /* The user's data was changed, or something was assumed. */
    PPU_NOTE_WARNING, /* The result is probably not what the user wants. */
};

/* `emit` gets one raw line, possibly on several threads at once; it escapes what it shows. */
struct ppu_notes {
    void (*emit)(void *context, enum ppu_note_level level, const char *text);
    void *context;
};

/* `notes` may be NULL or zeroed, which discards the line. */
void ppu_notes_emit(const struct ppu_notes *notes, enum ppu_note_level level, const char *format,
                    ...) PPU_PRINTF(3, 4);

#define ppu_detail(notes, ...) ppu_notes_emit((notes), PPU_NOTE_DETAIL, __VA_ARGS__)
#define ppu_say(notes, ...) ppu_notes_emit((notes), PPU_NOTE_STATUS, __VA_ARGS__)
#define ppu_note(notes, ...) ppu_notes_emit((notes), PPU_NOTE_CHANGE, __VA_ARGS__)
#define ppu_warn(notes, ...) ppu_notes_emit((notes), PPU_NOTE_WARNING, __VA_ARGS__)

#endif
