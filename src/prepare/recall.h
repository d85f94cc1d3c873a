/* Spares a rerun the download of objects whose profiles have all arrived. The history keeps what
 * was in each object, and the rest of the run goes on as if it had been read. */
#ifndef PPU_PREPARE_RECALL_H
#define PPU_PREPARE_RECALL_H

#include "prepare/preparation.h"

struct ppu_recall {
    struct ppu_preparation *preparation;
    struct ppu_digest options; /* All that decides what an object gives. */

    /* For the thread that takes inputs. */
    struct ppu_map occurrences;      /* How many files had each content. */
    struct ppu_object_parts skipped; /* Of the object that was skipped last. */
    bool lacks_memory;

    /* For the thread that commits them: the object that is being read. */
    struct ppu_digest object;
    struct ppu_object_parts parts;
    bool is_whole;
};

/* Fills in the owner's history, if this run can skip objects. */
ppu_status ppu_recall_begin(struct ppu_recall *recall, struct ppu_walk_owner *owner,
                            struct ppu_error *err) PPU_MUST_CHECK;
void ppu_recall_free(struct ppu_recall *recall);
/* Numbers equal files of a deployment, in the order in which they come. */
ppu_status ppu_recall_count(struct ppu_recall *recall, const struct ppu_deployment *deployment,
                            struct ppu_input_id *id, struct ppu_error *err) PPU_MUST_CHECK;

/* Hears of each input in order. `parts` is NULL if it failed, or is needed again. */
ppu_status ppu_recall_note(struct ppu_recall *recall, const struct ppu_source_file *input,
                           const struct ppu_object_parts *parts, struct ppu_error *err)
    PPU_MUST_CHECK;
/* After the last. */
ppu_status ppu_recall_end(struct ppu_recall *recall, struct ppu_error *err) PPU_MUST_CHECK;
/* Tells the receiver and the windows of an object that was skipped. */
ppu_status ppu_recall_commit(struct ppu_recall *recall, const char *name,
                             const struct ppu_object_parts *parts, struct ppu_error *err)
    PPU_MUST_CHECK;

#endif
