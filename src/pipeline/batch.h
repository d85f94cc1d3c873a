/* What the steps behind ppu_uploader_run share. */
#ifndef PPU_PIPELINE_BATCH_H
#define PPU_PIPELINE_BATCH_H

#include "pipeline/journal.h"
#include "pipeline/options.h"
#include "pipeline/spool.h"

struct ppu_batch {
    const struct ppu_options *options;
    const struct ppu_observer *observer;
    struct ppu_report *report;
    const struct ppu_sinks *sinks;
    void *upload_sink;           /* NULL if this run uploads nothing. */
    struct ppu_journal *journal; /* NULL without one. */
    const char *journal_project; /* The project as the journal names it. */
    bool dry_run;
    struct ppu_pairs labels;
    struct ppu_spool spool;
    int64_t *last_time; /* That this uploader has stamped. */
};

/* batch_spool.c: prepares every upload into the spool, and lists it in the report. */
ppu_status ppu_batch_spool(struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;
/* batch_plan.c: gives each upload its service and time, and sorts them by time. */
ppu_status ppu_batch_plan(struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;
/* batch_send.c */
ppu_status ppu_batch_send(struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;
/* batch_tell.c: the links, the summary file, and how far a failed run got. */
ppu_status ppu_batch_link(struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_batch_summarize(const struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_summary_open(const char *path, int *fd, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_batch_tell_plan(const struct ppu_batch *batch);
void ppu_batch_tell_failure(const struct ppu_batch *batch);

/* An upload as the sinks get it. */
struct ppu_parcel {
    struct ppu_delivery delivery;
    struct ppu_buffer bytes;
    struct ppu_buffer name;
    struct ppu_sources_text sources;
};

/* `parcel` must not move afterwards. */
ppu_status ppu_parcel_make(const struct ppu_batch *batch, const struct ppu_upload *upload,
                           struct ppu_parcel *parcel, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_parcel_free(struct ppu_parcel *parcel);

#endif
