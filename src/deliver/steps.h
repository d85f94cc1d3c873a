/* What the steps of a batch share. */
#ifndef PPU_DELIVER_STEPS_H
#define PPU_DELIVER_STEPS_H

#include "deliver/deliver.h"
#include "journal/journal.h"

struct ppu_deliverer {
    const struct ppu_deliver_options *options;
    const struct ppu_observer *observer;
    struct ppu_connection *connection;
    struct ppu_sinks sinks;
    const struct ppu_sink *remote; /* NULL if nothing is uploaded. */
    struct ppu_journal *journal;   /* NULL without one. */
    const char *unrecorded_service;
    const char *unrecorded_version;
    struct ppu_times *times; /* The journal's, else `own_times`. */
    struct ppu_times own_times;
    int64_t last_fresh_time;
};

static inline struct ppu_journal_key ppu_journal_key_for(const struct ppu_sink *sink,
                                                         const struct ppu_series *series)
{
    return (struct ppu_journal_key){sink->destination, ppu_deployment_identity(series->deployment),
                                    series->type};
}

/* envelope.c: a spooled profile as the sinks get it. It must not move once it is made. */
struct ppu_envelope {
    struct ppu_delivery delivery;
    struct ppu_buffer bytes;
    struct ppu_buffer name;
    struct ppu_sources_text sources;
};

/* Replaces what `envelope` held. */
ppu_status ppu_envelope_make(const struct ppu_batch *batch, const struct ppu_upload *upload,
                             struct ppu_envelope *envelope, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_envelope_free(struct ppu_envelope *envelope);
/* Without its bytes. */
struct ppu_api_profile ppu_upload_as_api_profile(const struct ppu_upload *upload);

/* resume.c: what the journal knows. Without one these do nothing. */

/* For struct ppu_receiver. */
uint64_t ppu_batch_earlier_delivery(void *batch, const struct ppu_series *series,
                                    const struct ppu_input_id *input);
bool ppu_was_sent_before(const struct ppu_deliverer *deliverer,
                         const struct ppu_finished *finished);
/* Gives each upload that an earlier run began its time, its service and what is done of it. */
ppu_status ppu_batch_resume(struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;
/* Adds an entry for the upload as it is now. `*number` gets its number. */
ppu_status ppu_upload_record(const struct ppu_deliverer *deliverer, const struct ppu_sink *sink,
                             const struct ppu_upload *upload, enum ppu_outcome outcome,
                             uint32_t *number, struct ppu_error *err) PPU_MUST_CHECK;

/* objects.c: for struct ppu_receiver. */
extern const struct ppu_object_history ppu_batch_objects;

/* plan.c: the service of a variant that is set apart. The caller frees it; NULL without memory. */
char *ppu_variant_service(const char *service, enum ppu_variant variant) PPU_MUST_CHECK;

/* stamp.c. One thread at a time. */
ppu_status ppu_batch_stamp(struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;
/* Moves an upload to a later time that is free. `*steps` starts at 0, and bounds the search. */
ppu_status ppu_upload_restamp(struct ppu_deliverer *deliverer, struct ppu_upload *upload,
                              unsigned *steps, struct ppu_error *err) PPU_MUST_CHECK;

/* outcome.c */
ppu_status ppu_batch_link(struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_batch_tell_failure(const struct ppu_batch *batch);

/* dry_run.c */
ppu_status ppu_batch_tell_plan(const struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;

#endif
