/* The record of which inputs went where, which makes a run resumable (docs/stored-formats.md). */
#ifndef PPU_JOURNAL_JOURNAL_H
#define PPU_JOURNAL_JOURNAL_H

#include "journal/times.h"
#include "profile/finished.h"

struct ppu_journal;

/* An input is delivered once for each of these. The strings hold no spaces. */
struct ppu_journal_key {
    const char *destination;
    const char *service; /* A deployment's identity, without the suffix of a variant. */
    enum ppu_type type;
};

enum ppu_outcome { PPU_OUTCOME_UNKNOWN, PPU_OUTCOME_ARRIVED, PPU_OUTCOME_NOT_ARRIVED };

/* One profile, sent to one destination. */
struct ppu_journal_entry {
    int64_t time_nanos;
    uint64_t time_key;
    enum ppu_type type;
    uint32_t number; /* From 1; 0 in an entry of version 1. */
    uint32_t input_count;
    enum ppu_outcome outcome;
    bool is_set_apart; /* It went to the service of its variant. */
    bool is_claimed;   /* For the caller: a profile of this run stands for it. */
};

/* With `read_only` it changes nothing, and a missing file is an empty journal. `path` must outlive
 * the journal. */
ppu_status ppu_journal_open(const char *path, bool read_only, struct ppu_journal **journal,
                            struct ppu_error *err) PPU_MUST_CHECK;
void ppu_journal_close(struct ppu_journal *journal);

/* The version that the first run for this destination and service used, or NULL. */
const char *ppu_journal_version(const struct ppu_journal *journal, const char *destination,
                                const char *service);
ppu_status ppu_journal_set_version(struct ppu_journal *journal, const char *destination,
                                   const char *service, const char *version, struct ppu_error *err)
    PPU_MUST_CHECK;

/* These tell of earlier runs only, so threads may call them together. */

/* The entry that may have delivered this input, or NULL. */
struct ppu_journal_entry *ppu_journal_find(const struct ppu_journal *journal,
                                           const struct ppu_journal_key *key,
                                           const struct ppu_input_id *input);
/* Version 1 knew a whole upload, by the chain of its inputs and its place among equals. */
struct ppu_journal_entry *ppu_journal_find_version_1(const struct ppu_journal *journal,
                                                     const struct ppu_journal_key *key,
                                                     enum ppu_variant variant,
                                                     const struct ppu_digest *chain,
                                                     uint32_t occurrence);
/* Appends what an earlier run found in this object. False if none did, or without memory. */
bool ppu_journal_find_object(const struct ppu_journal *journal, const struct ppu_digest *object,
                             struct ppu_deployment_finder finder, struct ppu_object_parts *parts);
/* How many entries of version 1 are not claimed; 0 once a later version has added to the file. */
size_t ppu_journal_count_unclaimed_version_1(const struct ppu_journal *journal);
/* The caller may take more. */
struct ppu_times *ppu_journal_times(struct ppu_journal *journal);

/* These are thread-safe. After one fails to write, all fail. */

/* Writes the entry's time, its variant and the inputs, and gives it its number. Unless its outcome
 * is known it is on the disk on return, so the profile can be sent. */
ppu_status ppu_journal_add(struct ppu_journal *journal, const struct ppu_journal_key *key,
                           const struct ppu_input_ids *inputs, struct ppu_journal_entry *entry,
                           struct ppu_error *err) PPU_MUST_CHECK;
ppu_status ppu_journal_add_object(struct ppu_journal *journal, const struct ppu_digest *object,
                                  const struct ppu_object_parts *parts, struct ppu_error *err)
    PPU_MUST_CHECK;
ppu_status ppu_journal_settle(struct ppu_journal *journal, uint32_t number,
                              enum ppu_outcome outcome, struct ppu_error *err) PPU_MUST_CHECK;

#endif
