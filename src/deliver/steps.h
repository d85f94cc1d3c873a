/* What the files of this folder share. A batch goes through batch.c, plan.c (with resume.c and
 * stamp.c), send.c and outcome.c, in that order. */
#ifndef PPU_DELIVER_STEPS_H
#define PPU_DELIVER_STEPS_H

#include "deliver/deliver.h"

/* journaling.c */
ppu_status ppu_destination_open_journal(struct ppu_destination *destination, struct ppu_error *err)
    PPU_MUST_CHECK;

/* request.c: reads the upload from the spool and stamps it, in place of what `request` had. */
ppu_status ppu_request_make(const struct ppu_batch *batch, const struct ppu_upload *upload,
                            struct ppu_request *request, struct ppu_error *err) PPU_MUST_CHECK;
/* Describes the upload as the API does, without its bytes. */
struct ppu_api_profile ppu_upload_as_api_profile(const struct ppu_upload *upload);

/* resume.c: what the journal knows. Without one these do nothing. */

/* Gives each upload that an earlier run began its time, its service and what is done of it. */
ppu_status ppu_batch_resume(struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;
/* The same for one upload and its entry at the main sink. One thread at a time. */
ppu_status ppu_upload_follow(struct ppu_batch *batch, struct ppu_upload *upload,
                             const struct ppu_journal_entry *entry, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Completes `entry` from the upload as it is now, and adds it as ppu_journal_begin does. */
ppu_status ppu_upload_record(const struct ppu_destination *destination, size_t sink,
                             const struct ppu_upload *upload, struct ppu_journal_entry *entry,
                             struct ppu_journal_entry *other, struct ppu_error *err) PPU_MUST_CHECK;

/* stamp.c. One thread at a time. */
ppu_status ppu_batch_stamp(struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;
/* Moves an upload to a later time that is free. `*steps` starts at 0, and bounds the search. */
ppu_status ppu_upload_restamp(struct ppu_destination *destination, struct ppu_upload *upload,
                              unsigned *steps, struct ppu_error *err) PPU_MUST_CHECK;

/* outcome.c */
ppu_status ppu_batch_link(struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_batch_tell_failure(const struct ppu_batch *batch);

/* dry_run.c */
ppu_status ppu_batch_tell_plan(const struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;

#endif
