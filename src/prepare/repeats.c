/* Shows the first five notes of each kind, and counts the rest. */
#include "prepare/repeats.h"

#include "base/hash.h"

#include <stdbool.h>
#include <stdio.h>

enum { MOST_SHOWN = 5, LETTERS_COMPARED = 28 };

/* Notes are of one kind if they start with the same words, whatever their numbers. */
static uint64_t kind_of(const char *text)
{
    char letters[LETTERS_COMPARED];
    size_t size = 0;
    for (; *text && size < sizeof letters; text++) {
        if (*text >= 'a' && *text <= 'z') {
            letters[size++] = *text;
        }
    }
    return ppu_hash_bytes(letters, size, 0);
}

static bool is_held_back(struct ppu_repeats *repeats, enum ppu_note_level level, const char *text)
{
    uint64_t hash = kind_of(text);
    pthread_mutex_lock(&repeats->lock);
    size_t i = 0;
    while (i < repeats->kind_count && repeats->kinds[i].hash != hash) {
        i++;
    }
    if (i == repeats->kind_count && i < PPU_MOST_NOTE_KINDS) {
        struct ppu_note_kind *kind = &repeats->kinds[repeats->kind_count++];
        *kind = (struct ppu_note_kind){.hash = hash, .level = level};
        snprintf(kind->example, sizeof kind->example, "%s", text);
    }
    bool held_back = i < repeats->kind_count && ++repeats->kinds[i].count > MOST_SHOWN;
    pthread_mutex_unlock(&repeats->lock);
    return held_back;
}

static void emit_named(void *context, const struct ppu_note *note)
{
    struct ppu_named_notes *named = context;
    enum ppu_note_level level = note->level;
    named->is_cut_off |= note->flaw == PPU_FLAW_TRUNCATED;
    if (named->refuses && ppu_flaw_is_falsehood(note->flaw) && !*named->falsehood) {
        snprintf(named->falsehood, sizeof named->falsehood, "%s", note->text);
        level = PPU_NOTE_DETAIL; /* The error shows it, and the report still gets its code. */
    }
    if (level >= PPU_NOTE_CHANGE && is_held_back(named->repeats, level, note->text)) {
        level = PPU_NOTE_DETAIL;
    }
    ppu_notes_emit(named->repeats->out, level, note->flaw, "%s%s%s", named->name ? named->name : "",
                   named->name ? ": " : "", note->text);
}

const struct ppu_notes *ppu_named_notes(struct ppu_named_notes *named, struct ppu_repeats *repeats,
                                        const char *name)
{
    *named = (struct ppu_named_notes){{emit_named, named}, repeats, .name = name};
    return &named->notes;
}

ppu_status ppu_check_refusal(const struct ppu_named_notes *named, bool is_snapshot,
                             struct ppu_error *err)
{
    bool is_cut_snapshot = named->refuses && named->is_cut_off && is_snapshot;
    if (!*named->falsehood && !is_cut_snapshot) {
        return PPU_OK;
    }
    return ppu_fail(err, PPU_BAD_PROFILE,
                    "an upload cannot be undone, so false numbers are not sent; -keep_going sends "
                    "the rest, and -force sends all that is named, even what was sent before",
                    "%s",
                    *named->falsehood ? named->falsehood
                                      : "it is cut off, so it shows less than there was; save it "
                                        "again");
}

void ppu_repeats_sum_up(struct ppu_repeats *repeats)
{
    for (size_t i = 0; i < repeats->kind_count; i++) {
        const struct ppu_note_kind *kind = &repeats->kinds[i];
        if (kind->count > MOST_SHOWN) {
            ppu_tell(repeats->out, kind->level, "%zu more like this, which -verbose lists: %s",
                     kind->count - MOST_SHOWN, kind->example);
        }
    }
}
