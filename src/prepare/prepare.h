/* The one way from sources to finished profiles: classify, group, combine, refine. A consumer takes
 * the results. If the job has a journal, it is asked which inputs were sent before. */
#ifndef PPU_PREPARE_PREPARE_H
#define PPU_PREPARE_PREPARE_H

#include "format/format.h"
#include "journal/journal.h"
#include "profile/finished.h"
#include "profile/trim.h"
#include "source/source.h"
#include "symbolize/symbolize.h"

/* In the order of the choices of -aggregate. */
enum ppu_aggregate {
    PPU_AGGREGATE_USUAL, /* Amounts add up, levels give their mean, and counters their growth. */
    PPU_AGGREGATE_SUM,   /* pprof's arithmetic: everything adds up, copies too. */
    PPU_AGGREGATE_MEAN,  /* These three apply only to levels. */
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

/* The same for every call of a command. Borrows its strings. */
struct ppu_prepare_options {
    struct ppu_fetch_options fetch;
    struct ppu_read_options read;
    const char *ior_names_file;
    struct ppu_merge_options merging;
    struct ppu_refine_options refine;
    bool needs_times;         /* A profile without a time takes its file's. */
    bool sends_false_numbers; /* -force */
    size_t jobs;              /* 0 for all cores. */
    uint64_t settings_key;    /* A fingerprint of every setting that decides what a source gives. */
};

/* What is known of a profile that we recorded or fetched ourselves. */
struct ppu_capture {
    const char *name;
    int64_t time_nanos;
    int64_t duration_nanos; /* If set, we recorded it, and these two replace its own. */
};

/* What one call is to prepare. */
struct ppu_prepare_job {
    const struct ppu_sources *sources;
    const struct ppu_deployment *deployment; /* May be NULL. */
    enum ppu_type type;                      /* Unless 0, it overrides the guess. */
    const char *column;                      /* The one to show, as in -sample_index. */
    struct ppu_capture capture;
    struct ppu_journal *journal; /* What earlier runs have sent. May be NULL. */
};

struct ppu_skipped {
    const char *source;
    const char *reason;
    bool is_error; /* Not merely a file that is no profile. */
};

/* What a report needs to know of the sources after ppu_prepare has returned: those that were left
 * out, and the names and deployments that finished profiles point to. Zeroed is empty. */
struct ppu_source_log {
    PPU_ARRAY(struct ppu_skipped) skipped;
    size_t error_count;                 /* So many of the skipped ones are errors. */
    struct ppu_arena source_names;      /* Apart from `texts`, since another thread fills it. */
    struct ppu_deployments deployments; /* Those that paths and stores gave. */
    struct ppu_arena texts;
};

void ppu_source_log_free(struct ppu_source_log *source_log);
/* `err` is touched only without memory. */
ppu_status ppu_source_log_skip(struct ppu_source_log *source_log, const char *source,
                               const char *reason, bool is_error, struct ppu_error *err)
    PPU_MUST_CHECK;

/* PPU_USAGE for options that cannot be right. */
ppu_status ppu_prepare_check(const struct ppu_prepare_options *options,
                             const struct ppu_sources *sources, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Fails if the sources have no profile at all. */
ppu_status ppu_prepare(const struct ppu_prepare_options *options, const struct ppu_prepare_job *job,
                       const struct ppu_consumer *consumer, const struct ppu_observer *observer,
                       struct ppu_source_log *source_log, struct ppu_error *err) PPU_MUST_CHECK;

#endif
