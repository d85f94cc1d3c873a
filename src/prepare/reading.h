/* Declares what gather.c, which reads the files on all cores, shares with admit.c, which takes
 * their inputs in, one file at a time and in order. */
#ifndef PPU_PREPARE_READING_H
#define PPU_PREPARE_READING_H

#include "prepare/identities.h"
#include "prepare/preparation.h"

enum { PPU_MOST_FORMATS = 32 };

struct ppu_reading {
    struct ppu_preparation *preparation;
    pthread_rwlock_t sums_lock;
    bool has_history;   /* The journal has entries. */
    bool skips_objects; /* The journal may say that an object need not be fetched. */
    bool needs_digests; /* The journal is an old one, which knows files by their digests. */

    /* Only the thread that takes files from the walk uses these. */
    size_t taken;
    bool walk_failed;

    /* Only the thread that commits the files uses these. */
    size_t done;
    struct ppu_identities *identities;
    const char *formats[PPU_MOST_FORMATS];
    const struct ppu_deployment *only_deployment; /* A base suits only one deployment. */
    enum ppu_type first_guess;                    /* -type suits only inputs of one type. */
    const char *first_guessed_name;
    const char *last_profile; /* This names the last file that was, or may have been, a profile. */
    size_t copy_count;
    const char *first_copy;
};

struct ppu_read_file {
    struct ppu_source_file file;
    struct ppu_input model; /* Each of its inputs starts as a copy of this. */
    struct ppu_digest digest;
    struct ppu_loaded loaded;
    struct ppu_inputs inputs;
    bool is_finished; /* Its one input is a group by itself, and is in `finished` already. */
    struct ppu_finished_list finished;
    struct ppu_error finishing_error;
    struct ppu_error err;
};

/* Gets each input ready to be admitted. It stays in memory if it can be added to a sum at once, and
 * is otherwise serialized for the spool. Any thread may do this. */
ppu_status ppu_stage_inputs(const struct ppu_reading *reading, struct ppu_inputs *inputs,
                            struct ppu_error *err) PPU_MUST_CHECK;
/* Looks up in their sums the inputs that will be added to one. Any thread may do this. */
void ppu_match_inputs(struct ppu_reading *reading, const struct ppu_inputs *inputs);
ppu_status ppu_admit_file(struct ppu_reading *reading, struct ppu_read_file *item,
                          struct ppu_error *err) PPU_MUST_CHECK;
/* Admits an object that was not fetched, with the records that the journal has of its inputs. */
ppu_status ppu_admit_unread(struct ppu_reading *reading, const struct ppu_read_file *item,
                            struct ppu_error *err) PPU_MUST_CHECK;
/* Call this after the last file. */
ppu_status ppu_admit_end(struct ppu_reading *reading, struct ppu_error *err) PPU_MUST_CHECK;

#endif
