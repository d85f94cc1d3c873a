/* The finished profile: what prepare/ makes, and what deliver/ and the commands take. */
#ifndef PPU_PROFILE_FINISHED_H
#define PPU_PROFILE_FINISHED_H

#include "profile/series.h"

/* Owns the list, and borrows the names. */
PPU_NAMED_ARRAY(ppu_source_names, const char *);

struct ppu_sources_text {
    char text[256];
};
/* "cpu.out" or "cpu.out and 4 more". */
struct ppu_sources_text ppu_sources_text(const struct ppu_source_names *sources);

/* What one upload holds. */
struct ppu_finished {
    struct ppu_profile *profile; /* NULL if the journal says that it has arrived everywhere. */
    struct ppu_series series;
    struct ppu_source_names sources;
    size_t base_count;            /* The sources of the base that was subtracted from it. */
    struct ppu_input_refs inputs; /* Only for a job with a journal. */
    bool was_sent_before;         /* The journal has it, if only in doubt. */
    const char *capture_name;     /* NULL unless it is a fresh capture. */
    size_t order;                 /* The position of its first input. */
    size_t column;                /* The one to show. */
    size_t jobs;                  /* The threads that work on it may take; 0 is as 1. */
    bool gives_allocations;       /* An upload would send this heap profile as HEAP_ALLOC too. */
    bool has_counters;            /* An input counted since its process began. */
    struct ppu_guess guess;       /* Of its first input, whatever -type says. */
    const char *format;           /* Of its first input. */
    struct ppu_buffer product;    /* What `process` makes for `commit`. */
};

void ppu_finished_free(struct ppu_finished *finished);

/* A consumer takes the finished profiles of ppu_prepare: a batch, or `info`, `merge` or
 * `compare`. */
struct ppu_consumer {
    void *context;
    bool uploads; /* If so, each needs a type, and a heap may come as two profiles. */
    /* Does the slow work, on several threads at once. It is skipped if `profile` is NULL, and may
     * be NULL itself. */
    ppu_status (*process)(void *context, struct ppu_finished *finished,
                          const struct ppu_notes *notes, struct ppu_error *err);
    /* Runs on one thread at a time, and may take things out of the profile. Profiles can come
     * later than their `order`. */
    ppu_status (*commit)(void *context, struct ppu_finished *finished, struct ppu_error *err);
};

PPU_NAMED_ARRAY(ppu_finished_list, struct ppu_finished);

void ppu_finished_list_free(struct ppu_finished_list *list);
/* Moves `finished` to the end of a struct ppu_finished_list. As a consumer's `commit`, it keeps
 * every profile. */
ppu_status ppu_finished_list_add(void *list, struct ppu_finished *finished, struct ppu_error *err)
    PPU_MUST_CHECK;

#endif
