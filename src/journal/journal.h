/* The journal records which inputs went where, so that a rerun does not send them again
 * (docs/stored-formats.md). Every function is thread-safe. Those that only look take NULL as an
 * empty journal. */
#ifndef PPU_JOURNAL_JOURNAL_H
#define PPU_JOURNAL_JOURNAL_H

#include "base/digest.h"
#include "base/note.h"
#include "base/path.h"
#include "profile/series.h"

enum { PPU_MOST_JOURNAL_SINKS = 8 };

enum ppu_journal_kind {
    PPU_JOURNAL_NAMED, /* -journal names it. One run has it at a time, and any fault is an error. */
    PPU_JOURNAL_OF_RUN,  /* This default one is kept until its command has finished. */
    PPU_JOURNAL_OF_TIMES /* This default one is for -keep_time, and runs share it. */
};

/* The strings must outlive the journal. */
struct ppu_journal_options {
    enum ppu_journal_kind kind;
    const char *path;
    bool read_only;   /* It changes nothing, and a missing file is an empty journal. */
    bool sends_again; /* It records as usual, but finds no input. */
    /* These name the sinks, without spaces. Each sink gets an input once. The last is the main
     * sink, which is the remote one if there is one. */
    const char *sinks[PPU_MOST_JOURNAL_SINKS];
    size_t sink_count;
    const struct ppu_notes *notes;
};

enum ppu_outcome {
    PPU_OUTCOME_UNKNOWN,
    PPU_OUTCOME_ARRIVED,
    PPU_OUTCOME_NOT_ARRIVED,
    /* Only ppu_journal_settle takes this: the entry arrived, so those that it replaces had not. */
    PPU_OUTCOME_ARRIVED_AS_NEW,
};

/* An entry records one sending of one upload to one sink. Without an outcome it is in doubt. */
struct ppu_journal_entry {
    uint32_t number;   /* Entries count from 1. */
    uint32_t replaces; /* This numbers the entry in doubt that it sends again, or is 0. */
    int64_t time_nanos;
    const char *service; /* This is a deployment's identity, without the suffix of a variant. */
    const char *version; /* It is NULL if it was not recorded. */
    enum ppu_type type;
    bool is_set_apart; /* It went to the service of its variant. */
    uint32_t input_count;
    enum ppu_outcome outcome;
    /* It is in doubt, and a later entry may hold its time, so sending it again would not tell. */
    bool is_undecidable;
};

/* Tells what the sinks have of one input. It is zeroed if none has anything. */
struct ppu_sent {
    uint64_t key;     /* All inputs that went in one upload have the same key. */
    bool is_complete; /* It has arrived at every sink. */
    struct ppu_span span;
};

struct ppu_journal;

ppu_status ppu_journal_open(const struct ppu_journal_options *options, struct ppu_journal **journal,
                            struct ppu_error *err) PPU_MUST_CHECK;
void ppu_journal_close(struct ppu_journal *journal);
/* Call this once the command has done all its work. It deletes a PPU_JOURNAL_OF_RUN. */
void ppu_journal_finish(struct ppu_journal *journal);
/* For this run, forgets what has arrived at the main sink but is no longer there. */
void ppu_journal_forget_absent(struct ppu_journal *journal,
                               bool (*is_there)(void *context, const struct ppu_journal_entry *),
                               void *context);

/* Gives what the first run of a named journal recorded under `name` and `service`, or NULL. */
ppu_status ppu_journal_setting(struct ppu_journal *journal, const char *name, const char *service,
                               const char **value, struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_journal_set(struct ppu_journal *journal, const char *name, const char *service,
                           const char *value, struct ppu_error *err) PPU_MUST_CHECK;

bool ppu_journal_is_empty(struct ppu_journal *journal);
struct ppu_sent ppu_journal_look_up(struct ppu_journal *journal, const struct ppu_series *series,
                                    uint64_t id);
/* Returns the entry that may have sent the input to one sink, or a zeroed one. */
struct ppu_journal_entry ppu_journal_find(struct ppu_journal *journal, size_t sink,
                                          const struct ppu_series *series, uint64_t id);
/* Appends every snapshot of the series whose growth may have been sent. */
ppu_status ppu_journal_list_spans(struct ppu_journal *journal, const struct ppu_series *series,
                                  struct ppu_input_refs *spans, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Returns the types that the main sink may have at this microsecond, as a mask of 1 << type. */
unsigned ppu_journal_types_at(struct ppu_journal *journal, const char *service, int64_t time_nanos);

/* Records `entry` with its inputs, and gives it its number. Unless its outcome is known, it is on
 * the disk on return, so the profile can be sent. If a run beside this one has meanwhile begun on
 * the same inputs, nothing is recorded, and `*other` gets that run's entry. If it has begun on only
 * some of them, or on more, this fails. If it has taken the time for other inputs, nothing is
 * recorded either, and the outcome of `entry` becomes PPU_OUTCOME_NOT_ARRIVED. */
ppu_status ppu_journal_begin(struct ppu_journal *journal, size_t sink,
                             const struct ppu_input_refs *inputs, struct ppu_journal_entry *entry,
                             struct ppu_journal_entry *other, struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_journal_settle(struct ppu_journal *journal, uint32_t number,
                              enum ppu_outcome outcome, struct ppu_error *err) PPU_MUST_CHECK;

/* state.c: gives the path of the default journal of this kind and key, under XDG_STATE_HOME. Unless
 * `read_only`, makes the folder, and removes the journals that nothing has been added to for as
 * long as the service keeps a profile. */
ppu_status ppu_journal_state_path(enum ppu_journal_kind kind, uint64_t key, bool read_only,
                                  struct ppu_path *path, struct ppu_error *err) PPU_MUST_CHECK;

/* objects.c: a rerun need not fetch an object of a bucket once all that came of it has arrived. */

/* A need is an input that must have arrived, as this type, before a rerun can skip `object`. */
struct ppu_object_need {
    uint64_t object;
    struct ppu_series series;
    uint64_t id;
};

PPU_NAMED_ARRAY(ppu_object_needs, struct ppu_object_need);

bool ppu_journal_knows_objects(struct ppu_journal *journal);
bool ppu_journal_has_object(struct ppu_journal *journal, uint64_t object);
/* Appends the needs of an object that it has. Their deployments are interned in `deployments`, with
 * the labels of `usual`, which may be NULL. Without `deployments` they are all `usual`. */
ppu_status ppu_journal_list_needs(struct ppu_journal *journal, uint64_t object,
                                  struct ppu_deployments *deployments,
                                  const struct ppu_deployment *usual,
                                  struct ppu_object_needs *needs, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Records the needs of one object. A need without an id only marks the object as read. */
ppu_status ppu_journal_add_object(struct ppu_journal *journal, const struct ppu_object_need *needs,
                                  size_t count, struct ppu_error *err) PPU_MUST_CHECK;

/* earlier.c: entries of versions 1 and 2 know their inputs only by the files that they came in. */

struct ppu_input_in_file {
    struct ppu_series series;
    uint32_t part; /* It counts from 1 among the file's profiles of its type. */
    int64_t time_nanos;
    struct ppu_input_ref ref; /* A counter's span is its whole life. */
};

/* Tells whether there are such entries. If not, the calls below do nothing. */
bool ppu_journal_has_earlier_lines(struct ppu_journal *journal);
/* Introduces the inputs of each file, in the order of the walk, before they are looked up.
 * `digest` is that of the file's bytes. */
ppu_status ppu_journal_recognize_file(struct ppu_journal *journal, const struct ppu_digest *digest,
                                      bool has_base, const struct ppu_input_in_file *inputs,
                                      size_t count, struct ppu_error *err) PPU_MUST_CHECK;
/* Introduces the inputs of each upload that seems new, before it is looked up. */
ppu_status ppu_journal_recognize_upload(struct ppu_journal *journal,
                                        const struct ppu_series *series,
                                        const struct ppu_input_refs *inputs, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Tells whether the series has an upload between these times whose inputs are not known. */
bool ppu_journal_has_unknown_upload(struct ppu_journal *journal, const struct ppu_series *series,
                                    int64_t from_nanos, int64_t to_nanos);

#endif
