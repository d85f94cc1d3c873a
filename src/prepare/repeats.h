/* Limits the notes about single inputs. A batch can cause the same one 100,000 times, so after a
 * few they are only counted, and shown under -verbose. */
#ifndef PPU_PREPARE_REPEATS_H
#define PPU_PREPARE_REPEATS_H

#include "base/note.h"

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

enum { PPU_MOST_NOTE_KINDS = 32 };

struct ppu_repeats {
    const struct ppu_notes *out;
    pthread_mutex_t lock;
    size_t kind_count;
    struct ppu_note_kind {
        uint64_t hash;
        size_t count;
        enum ppu_note_level level;
        char example[256];
    } kinds[PPU_MOST_NOTE_KINDS];
};

/* Pass &named.notes on, and each line comes out as "NAME: line". It must not move. */
struct ppu_named_notes {
    struct ppu_notes notes;
    struct ppu_repeats *repeats;
    const char *name; /* If it is NULL, the lines get no prefix. */
    bool refuses;     /* ppu_check_refusal turns a warning of false numbers into an error. */
    bool is_cut_off;
    char falsehood[768];
};

const struct ppu_notes *ppu_named_notes(struct ppu_named_notes *named, struct ppu_repeats *repeats,
                                        const char *name);
/* Fails if `named` refuses and has had a warning that the numbers are false. A snapshot that is cut
 * off counts as false too, since it shows less than there was. An amount that is cut off is still
 * what happened in some of the time. */
ppu_status ppu_check_refusal(const struct ppu_named_notes *named, bool is_snapshot,
                             struct ppu_error *err) PPU_MUST_CHECK;
/* Says how often each note was held back. */
void ppu_repeats_sum_up(struct ppu_repeats *repeats);

#endif
