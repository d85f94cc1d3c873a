/* Sends finished profiles. A batch collects them as uploads, plans them, and sends each to every
 * sink. An upload cannot be undone, so all are checked and encoded before the first is sent. */
#ifndef PPU_DELIVER_DELIVER_H
#define PPU_DELIVER_DELIVER_H

#include "deliver/uploads.h"
#include "journal/journal.h"
#include "sink/sink.h"

/* Borrows its strings. */
struct ppu_deliver_options {
    struct ppu_sink_options sinks;
    size_t max_upload_size;
    bool fit;
    bool keep_time;
    bool keeps_deployment; /* As in a store: no variant is set apart, and types may share a time. */
    bool sorts_by_time;    /* Uploads go in time order, even without `keep_time`. */
    bool keep_going;       /* Goes on after the server has refused one profile. */
    bool is_bulk;          /* Announces how many uploads it will send. */
    bool dry_run;
    size_t parallel;
    bool merges; /* These three are as the profiles were prepared. */
    bool has_base;
    int64_t window;
    bool force;
    const char *journal;
    uint64_t journal_key;               /* Names the default journal; 0 for none. */
    uint32_t shard_count;               /* 0 without -shard. */
    const char *journal_of_first_shard; /* Set if each shard has its own, except in the first. */
};

/* The open sinks and the journal of one destination. It serves any number of batches, one at a
 * time. */
struct ppu_sender;

/* Nothing is uploaded if `connection` is NULL. All arguments must outlive the sender. */
ppu_status ppu_sender_open(const struct ppu_deliver_options *options,
                           struct ppu_connection *connection, const struct ppu_observer *observer,
                           struct ppu_sender **sender, struct ppu_error *err) PPU_MUST_CHECK;
void ppu_sender_close(struct ppu_sender *sender);
/* Waits until every sink could take a profile. Optional: for failing before a long capture. */
ppu_status ppu_sender_ready(struct ppu_sender *sender, struct ppu_error *err) PPU_MUST_CHECK;
/* Gives the journal that prepare/ looks inputs up in, or NULL. */
struct ppu_journal *ppu_sender_journal(const struct ppu_sender *sender);
/* Replaces `*version` with that of a named journal's first run for this service. Else that journal
 * records it with the first batch. Both strings must outlive the sender. */
ppu_status ppu_sender_settle_version(struct ppu_sender *sender, const char *service,
                                     bool is_default, const char **version, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Hands an execution trace to the local sinks. */
ppu_status ppu_sender_send_trace(struct ppu_sender *sender, const char *name, const char *service,
                                 struct ppu_bytes trace, struct ppu_error *err) PPU_MUST_CHECK;

/* Profiles that are all checked and encoded before the first is sent. Fill in the first two fields,
 * and zero the rest. */
struct ppu_batch {
    struct ppu_sender *sender;
    struct ppu_uploads *uploads; /* Must be empty, and is filled on failure too. */
    unsigned expected_variants;  /* A mask of the variants asked for, whether or not they come. */
    bool stays_local;            /* Applies to the profiles that are added while it is set. */

    bool was_sent; /* Whether sending began, however it ended. */
    struct ppu_spool spool;
    const char *resumed_version;      /* The version of a resumed upload, or NULL. */
    struct ppu_profile *only_profile; /* Kept while there is only one, to spare unpacking it. */
};

void ppu_batch_free(struct ppu_batch *batch);
/* Gives the consumer by which prepare/ adds its profiles to the batch. */
struct ppu_consumer ppu_batch_consumer(struct ppu_batch *batch);
/* Adds a copy of a profile that the caller has. Its sources and `deployment` must outlive the
 * batch. */
ppu_status ppu_batch_add(struct ppu_batch *batch, const struct ppu_finished *finished,
                         const struct ppu_deployment *deployment, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Gives each profile its service and time, and finds what the journal has. Sends nothing. */
ppu_status ppu_batch_plan(struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;
/* Carries the plan out. On failure it says how far it got. */
ppu_status ppu_batch_send(struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;
/* Appends Markdown for a CI job page. */
ppu_status ppu_batch_summarize(const struct ppu_batch *batch, struct ppu_buffer *out,
                               struct ppu_error *err) PPU_MUST_CHECK;

#endif
