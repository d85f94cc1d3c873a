/* The one way from sources to finished profiles: read, merge, refine. Commands differ only in what
 * consumes the results. */
#ifndef PPU_PIPELINE_PREPARE_H
#define PPU_PIPELINE_PREPARE_H

#include "pipeline/options.h"
#include "pipeline/report.h"
#include "profile/type.h"

struct ppu_result {
    struct ppu_profile *profile;
    enum ppu_type type;
    enum ppu_variant variant;
    struct ppu_guess guess; /* Of its first input, whatever -type says. */
    const char *format;     /* Of its first input. */
    struct ppu_source_names sources;
    size_t order; /* The position of its first input. */
    struct ppu_digest digest;
    size_t column;             /* The one to show, once it is finished. */
    struct ppu_buffer product; /* For the consumer. */
};

void ppu_result_free(struct ppu_result *result);

struct ppu_consumer {
    void *context;
    bool accepts_unknown_type;
    bool splits_heap; /* Wants a HEAP_ALLOC result after a heap profile that defaults to
                         allocations. */
    /* Runs on several threads at once. May be NULL. */
    ppu_status (*process)(void *context, struct ppu_result *result, const struct ppu_notes *notes,
                          struct ppu_error *err);
    /* Runs on one thread at a time. It may take things out of the result. Results of inputs that
     * needed symbols can come later than their `order`. */
    ppu_status (*commit)(void *context, struct ppu_result *result, struct ppu_error *err);
};

/* Adds what it leaves out to report->skipped. An error if there is no result at all. */
ppu_status ppu_prepare(const struct ppu_options *options, const struct ppu_consumer *consumer,
                       const struct ppu_observer *observer, struct ppu_report *report,
                       struct ppu_error *err) PPU_MUST_CHECK;

#endif
