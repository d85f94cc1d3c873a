/* The one way from sources to finished profiles: read, merge, refine. It knows nothing of where
 * they go. */
#ifndef PPU_PREPARE_PREPARE_H
#define PPU_PREPARE_PREPARE_H

#include "format/format.h"
#include "profile/finished.h"
#include "profile/trim.h"
#include "source/source.h"
#include "symbolize/symbolize.h"

enum ppu_aggregate {
    PPU_AGGREGATE_USUAL, /* The mean for snapshots in a window, else the sum. */
    PPU_AGGREGATE_SUM,
    PPU_AGGREGATE_MEAN,
    PPU_AGGREGATE_LAST,
    PPU_AGGREGATE_PEAK,
    PPU_AGGREGATE_DELTA,
};

struct ppu_merge_options {
    bool merges;
    int64_t window;
    enum ppu_aggregate aggregate;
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
    bool needs_times; /* A profile without a time takes its file's. */
    size_t jobs;      /* 0 for all cores. */
};

/* What is known of a profile that we recorded or fetched ourselves. */
struct ppu_capture {
    const char *name;
    int64_t time_nanos;
    int64_t duration_nanos; /* Unless 0 we recorded it, and these two replace its own. */
};

/* What one call is to prepare. */
struct ppu_prepare_job {
    const struct ppu_sources *sources;
    const struct ppu_deployment *deployment; /* May be NULL. */
    enum ppu_type type;                      /* Unless 0, it overrides the guess. */
    const char *column;                      /* The one to show, as in -sample_index. */
    struct ppu_capture capture;
};

struct ppu_skipped {
    const char *source;
    const char *reason;
    bool is_error; /* Not merely a file that is no profile. */
};

/* What outlives the calls: the names in finished profiles, and the sources that were left out.
 * Zeroed is empty. */
struct ppu_intake {
    PPU_ARRAY(struct ppu_skipped) skipped;
    struct ppu_arena source_names;      /* Apart from `texts`, since another thread fills it. */
    struct ppu_deployments deployments; /* That paths and stores gave. */
    struct ppu_arena texts;
};

void ppu_intake_free(struct ppu_intake *intake);
/* `err` is touched only without memory. */
ppu_status ppu_intake_skip(struct ppu_intake *intake, const char *source, const char *reason,
                           bool is_error, struct ppu_error *err) PPU_MUST_CHECK;

/* PPU_USAGE for options that cannot be right. */
ppu_status ppu_prepare_check(const struct ppu_prepare_options *options,
                             const struct ppu_sources *sources, struct ppu_error *err)
    PPU_MUST_CHECK;
/* An error if there is no profile at all. */
ppu_status ppu_prepare(const struct ppu_prepare_options *options, const struct ppu_prepare_job *job,
                       const struct ppu_receiver *receiver, const struct ppu_observer *observer,
                       struct ppu_intake *intake, struct ppu_error *err) PPU_MUST_CHECK;

#endif
