/* Everything that a run can be told. The flags fill it in; docs/reference.md describes them. */
#ifndef PPU_PIPELINE_OPTIONS_H
#define PPU_PIPELINE_OPTIONS_H

#include "profile/trim.h"
#include "sink/sink.h"
#include "source/walk.h"
#include "symbolize/symbolize.h"

#define PPU_DEFAULT_SERVICE "uploaded-profiles"

/* Borrows its strings. A copy shares the lists, so only the original may be freed. */
struct ppu_options {
    /* Reading. */
    struct ppu_sources sources;
    struct ppu_source_access access;
    struct ppu_read_options read;
    const char *ior_names_file;
    int64_t seconds;
    size_t jobs; /* 0 for all cores. */
    bool keep_going;

    /* Merging and refining. */
    const char *type;
    bool merge;
    int64_t merge_window;
    const char *aggregate;
    struct ppu_symbolize_options symbolize;
    struct ppu_names base;
    struct ppu_names diff_base;
    bool normalize;
    struct ppu_filter filter;
    struct ppu_names comments;
    const char *sample_index;

    /* Delivering. */
    const char *service;
    const char *version; /* NULL for the current time, and "" for none. */
    const char *zone;
    const char *language;
    struct ppu_names labels; /* NAME=VALUE */
    struct ppu_sink_options sinks;
    size_t max_upload_size;
    bool fit;
    bool keep_time;
    size_t parallel;
    const char *journal;
    const char *summary_file;

    /* For a fresh capture: its name for the sinks. It is also kept on disk if its upload fails. */
    const char *capture_name;
    int64_t capture_nanos; /* How long it took, unless 0. Replaces the profile's own duration. */
    /* Unless NULL, sees each finished profile, on any thread, and can refuse it with an error. */
    ppu_status (*inspect)(void *context, const struct ppu_profile *profile, struct ppu_error *err);
    void *inspect_context;
};

struct ppu_options ppu_options_default(void);
void ppu_options_free(struct ppu_options *options);

enum ppu_aggregate {
    PPU_AGGREGATE_USUAL, /* The mean for snapshots in a window, else the sum. */
    PPU_AGGREGATE_SUM,
    PPU_AGGREGATE_MEAN,
    PPU_AGGREGATE_LAST,
    PPU_AGGREGATE_PEAK,
    PPU_AGGREGATE_DELTA,
};

/* These two expect options that have passed the check. */
enum ppu_aggregate ppu_options_aggregate(const struct ppu_options *options);
enum ppu_type ppu_options_type(const struct ppu_options *options);
/* PPU_USAGE for options about reading and refining that cannot be right. */
ppu_status ppu_options_check(const struct ppu_options *options, struct ppu_error *err)
    PPU_MUST_CHECK;

/* What a run tells while it works. `progress` may be NULL, and is never called twice at once. */
enum ppu_phase { PPU_PHASE_READING, PPU_PHASE_UPLOADING, PPU_PHASE_DOWNLOADING };
struct ppu_observer {
    struct ppu_notes notes;
    void (*progress)(void *context, enum ppu_phase phase, size_t done,
                     size_t total); /* 0: unknown */
    const struct ppu_cancel *cancel;
};

static inline void ppu_observer_progress(const struct ppu_observer *observer, enum ppu_phase phase,
                                         size_t done, size_t total)
{
    if (observer->progress) {
        observer->progress(observer->notes.context, phase, done, total);
    }
}

#endif
