/* Declares what the files of this folder share. A batch goes through batch.c, plan.c (with resume.c
 * and stamp.c), send.c and outcome.c, in that order. */
#ifndef PPU_DELIVER_STEPS_H
#define PPU_DELIVER_STEPS_H

#include "deliver/deliver.h"

/* journaling.c: opens the journal that -journal names, or else a default one. */
ppu_status ppu_destination_open_journal(struct ppu_destination *destination, struct ppu_error *err)
    PPU_MUST_CHECK;

/* request.c: reads the upload from the spool and stamps it, in place of what `request` had. */
ppu_status ppu_request_make(const struct ppu_batch *batch, const struct ppu_upload *upload,
                            struct ppu_request *request, struct ppu_error *err) PPU_MUST_CHECK;
/* Describes the upload as the API does, without its bytes. */
struct ppu_api_profile ppu_upload_as_api_profile(const struct ppu_upload *upload);

/* resume.c: these functions follow the journal, and do nothing without one. */

/* Gives each upload that an earlier run began its old time, and marks the sinks that have it. */
ppu_status ppu_batch_resume(struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;
/* Gives one upload the time, version and outcome of its entry. It is not thread-safe. */
ppu_status ppu_upload_resume(struct ppu_batch *batch, struct ppu_upload *upload,
                             const struct ppu_journal_entry *entry, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Completes `entry` from the upload as it is now, and adds it as ppu_journal_begin does. */
ppu_status ppu_upload_record(const struct ppu_destination *destination, size_t sink,
                             const struct ppu_upload *upload, struct ppu_journal_entry *entry,
                             struct ppu_journal_entry *other, struct ppu_error *err) PPU_MUST_CHECK;

/* stamp.c: gives each new upload a free time. Call these two on one thread at a time. */
ppu_status ppu_batch_stamp(struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;
/* Moves an upload to a later time that is free. `*steps` starts at 0, and bounds the search. */
ppu_status ppu_upload_restamp(struct ppu_destination *destination, struct ppu_upload *upload,
                              unsigned *steps, struct ppu_error *err) PPU_MUST_CHECK;

/* outcome.c: these give the uploads their links, and tell how far a failed run got. */
ppu_status ppu_batch_link(struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_batch_tell_failure(const struct ppu_batch *batch);

/* dry_run.c: tells what would be sent. */
ppu_status ppu_batch_tell_plan(const struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;

#endif
