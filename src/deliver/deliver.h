/* Sends finished profiles. A batch collects them as uploads, plans them, and sends each to every
 * sink. An upload cannot be undone, so all are checked and encoded before the first is sent. */
#ifndef PPU_DELIVER_DELIVER_H
#define PPU_DELIVER_DELIVER_H

#include "deliver/uploads.h"
#include "journal/journal.h"
#include "sink/sink.h"

struct ppu_deployment_options {
    const char *service;
    const char *version; /* NULL stands for the current time, and "" for none. */
    const char *zone;
    const char *language;
    struct ppu_names labels; /* Each is NAME=VALUE. */
};

/* The options borrow their strings. */
struct ppu_deliver_options {
    struct ppu_deployment_options deployment;
    struct ppu_sink_options sinks;
    size_t max_upload_size;
    bool fit;
    bool keep_time;
    bool keeps_deployment; /* As in a store, variants stay together and types may share a time. */
    bool sorts_by_time;    /* Uploads go in time order, even without `keep_time`. */
    bool keep_going;       /* Sending goes on after the server has refused one profile. */
    bool is_bulk;          /* The batch announces how many uploads it will send. */
    bool dry_run;
    size_t parallel;
    bool merges; /* `merges`, `has_base` and `window` tell how the profiles were prepared. */
    bool has_base;
    int64_t window;
    bool force;
    const char *journal;
    uint64_t journal_key;               /* It names the default journal. With 0 there is none. */
    uint32_t shard_count;               /* It is 0 without -shard. */
    const char *journal_of_first_shard; /* It is set if this later shard has its own journal. */
};

/* A destination is where a command's uploads go: a deployment, the open sinks, and their journal.
 * It serves any number of batches, one at a time. Set the first three fields, which must outlive
 * it, and zero the rest. It must not move while it is open. */
struct ppu_destination {
    const struct ppu_deliver_options *options;
    const struct ppu_observer *observer;
    bool has_many_versions; /* Paths or stores give the versions, so `version` is not used. */

    const struct ppu_deployment *deployment; /* This is the one that the options give. */
    struct ppu_deployments deployments;
    const char *version;
    struct ppu_short_text default_version;
    struct ppu_connection *connection; /* It is NULL if nothing is uploaded, and so is `remote`. */
    const struct ppu_sink *remote;     /* This is the last of `sinks`, which calls the API. */
    struct ppu_sinks sinks;
    struct ppu_journal *journal; /* It is NULL if there is none. */
    struct ppu_path default_journal_path;
    bool must_record_version; /* A named journal gets `version` with the first batch. */
    struct ppu_map times; /* For each service and microsecond, this has a mask of the types sent. */
    int64_t last_fresh_time;
};

/* Checks the names, opens the sinks and the journal, and starts to connect. Nothing is uploaded if
 * `connection` is NULL. Close it on failure too. */
ppu_status ppu_destination_open(struct ppu_destination *destination,
                                const struct ppu_connection_options *connection,
                                struct ppu_error *err) PPU_MUST_CHECK;
void ppu_destination_close(struct ppu_destination *destination);
/* Waits until every sink could take a profile. A command calls it to fail before a long capture. */
ppu_status ppu_destination_ready(const struct ppu_destination *destination, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Hands an execution trace to the local sinks. */
ppu_status ppu_destination_send_trace(const struct ppu_destination *destination, const char *name,
                                      const char *service, struct ppu_bytes trace,
                                      struct ppu_error *err) PPU_MUST_CHECK;

/* A batch holds uploads that are all checked and encoded before the first is sent. Fill in the
 * first two fields, and zero the rest. */
struct ppu_batch {
    struct ppu_destination *destination;
    struct ppu_uploads *uploads; /* It must start empty, and is filled on failure too. */
    unsigned expected_variants;  /* It has a bit for each variant asked for, even if none comes. */
    bool stays_local; /* Profiles that are added while it is set go only to local sinks. */

    bool has_begun_sending;
    struct ppu_spool spool;
    const char *resumed_version;      /* This is the version of a resumed upload, or NULL. */
    struct ppu_profile *only_profile; /* A lone profile is kept, to spare unpacking it. */
};

void ppu_batch_free(struct ppu_batch *batch);
/* Gives the consumer by which prepare/ adds its profiles to the batch. */
struct ppu_consumer ppu_batch_consumer(struct ppu_batch *batch);
/* Adds a copy of a profile that the caller has, under the destination's deployment. Its sources
 * must outlive the batch. */
ppu_status ppu_batch_add(struct ppu_batch *batch, const struct ppu_finished *finished,
                         struct ppu_error *err) PPU_MUST_CHECK;
/* Gives each profile its service and time, and finds what the journal has. Sends nothing. */
ppu_status ppu_batch_plan(struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;
/* Carries the plan out. On failure it says how far it got. */
ppu_status ppu_batch_send(struct ppu_batch *batch, struct ppu_error *err) PPU_MUST_CHECK;
/* Appends Markdown for a CI job page. */
ppu_status ppu_batch_summarize(const struct ppu_batch *batch, struct ppu_buffer *out,
                               struct ppu_error *err) PPU_MUST_CHECK;

#endif
