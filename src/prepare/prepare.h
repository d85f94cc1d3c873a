/* Turns sources into finished profiles: it classifies, groups, combines and refines. A consumer
 * takes the results. If the job has a journal, it is asked which inputs were sent before. */
#ifndef PPU_PREPARE_PREPARE_H
#define PPU_PREPARE_PREPARE_H

#include "format/format.h"
#include "journal/journal.h"
#include "profile/finished.h"
#include "profile/trim.h"
#include "source/source.h"
#include "symbolize/symbolize.h"

/* These are in the order of the choices of -aggregate. */
enum ppu_aggregate {
    PPU_AGGREGATE_USUAL, /* Amounts add up, levels give their mean, and counters their growth. */
    PPU_AGGREGATE_SUM,   /* Everything adds up as in pprof, even copies. */
    PPU_AGGREGATE_MEAN,  /* The mean, the last and the peak apply only to levels. */
    PPU_AGGREGATE_LAST,
    PPU_AGGREGATE_PEAK,
    PPU_AGGREGATE_DELTA, /* Counters are a series, even where the evidence leaves that open. */
};

struct ppu_merge_options {
    bool merges;
    int64_t window;
    enum ppu_aggregate aggregate;
    bool isolates_files; /* No counter is subtracted from one in another file. */
    bool keeps_copies;
};

struct ppu_refine_options {
    struct ppu_symbolize_options symbolize;
    struct ppu_names base;
    struct ppu_names diff_base;
    bool normalize;
    struct ppu_filter filter;
    struct ppu_names comments;
};

/* The options are the same for every call of a command. They borrow their strings. */
struct ppu_prepare_options {
    struct ppu_fetch_options fetch;
    struct ppu_read_options read;
    const char *ior_names_file;
    struct ppu_merge_options merging;
    struct ppu_refine_options refine;
    bool needs_times;         /* A profile without a time takes its file's. */
    bool sends_false_numbers; /* -force sets this. */
    size_t jobs;              /* With 0, all cores are used. */
    uint64_t settings_key;    /* This hashes every setting that decides what a source gives. */
};

/* Holds what is known of a profile that we recorded or fetched ourselves. */
struct ppu_capture {
    const char *name;
    int64_t time_nanos;
    int64_t duration_nanos; /* If it is set, we recorded the profile, and both times win. */
};

/* A job says what one call is to prepare. */
struct ppu_prepare_job {
    const struct ppu_sources *sources;
    const struct ppu_deployment *deployment; /* It may be NULL. */
    enum ppu_type type;                      /* Unless it is 0, it overrides the guess. */
    const char *column;                      /* -sample_index names this column to show. */
    struct ppu_capture capture;
    struct ppu_journal *journal; /* It tells what earlier runs have sent, and may be NULL. */
};

struct ppu_skipped {
    const char *source;
    const char *reason;
    bool is_error; /* It failed, and is not merely a file that is no profile. */
};

/* Holds what a report needs to know of the sources after ppu_prepare has returned: those that were
 * left out, and the names and deployments that finished profiles point to. */
struct ppu_source_log {
    PPU_ARRAY(struct ppu_skipped) skipped;
    size_t error_count;                 /* So many of the skipped ones are errors. */
    struct ppu_arena source_names;      /* Another thread fills it, so it is apart from `texts`. */
    struct ppu_deployments deployments; /* Paths and stores gave these. */
    struct ppu_arena texts;
};

void ppu_source_log_free(struct ppu_source_log *source_log);
/* Lists a source as left out. It touches `err` only when out of memory. */
ppu_status ppu_source_log_skip(struct ppu_source_log *source_log, const char *source,
                               const char *reason, bool is_error, struct ppu_error *err)
    PPU_MUST_CHECK;

/* Fails with PPU_USAGE for options that cannot be right. */
ppu_status ppu_prepare_check(const struct ppu_prepare_options *options,
                             const struct ppu_sources *sources, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Fails if the sources have no profile at all. */
ppu_status ppu_prepare(const struct ppu_prepare_options *options, const struct ppu_prepare_job *job,
                       const struct ppu_consumer *consumer, const struct ppu_observer *observer,
                       struct ppu_source_log *source_log, struct ppu_error *err) PPU_MUST_CHECK;

#endif
