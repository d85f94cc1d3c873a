/* A finished profile is what prepare/ makes, and what deliver/ and the commands take. */
#ifndef PPU_PROFILE_FINISHED_H
#define PPU_PROFILE_FINISHED_H

#include "profile/series.h"

/* The list owns its array, and borrows the names. */
PPU_NAMED_ARRAY(ppu_source_names, const char *);

struct ppu_sources_text {
    char text[256];
};
/* Gives "cpu.out" or "cpu.out and 4 more". */
struct ppu_sources_text ppu_sources_text(const struct ppu_source_names *sources);

struct ppu_finished {
    struct ppu_profile *profile; /* It is NULL if the journal says that it arrived everywhere. */
    struct ppu_series series;
    struct ppu_source_names sources;
    size_t base_count;            /* The base that was subtracted from it had so many sources. */
    struct ppu_input_refs inputs; /* They are listed only for a job with a journal. */
    bool was_sent_before;         /* The journal has it as arrived or in doubt. */
    const char *capture_name;     /* It is NULL unless the profile is a fresh capture. */
    size_t order;                 /* Its first input has this position in the walk. */
    size_t column;                /* This column is the one to show. */
    size_t jobs;                  /* Work on it may take so many threads, and at least 1. */
    bool gives_allocations;       /* An upload would send this heap profile as HEAP_ALLOC too. */
    bool has_counters;            /* An input counted since its process began. */
    struct ppu_guess guess;       /* This is the guess for its first input, whatever -type says. */
    const char *format;           /* Its first input had this format. */
    struct ppu_buffer product;    /* A consumer's `process` leaves here what its `commit` needs. */
};

void ppu_finished_free(struct ppu_finished *finished);

/* A consumer takes the finished profiles of ppu_prepare: a batch, or `info`, `merge` or
 * `compare`. */
struct ppu_consumer {
    void *context;
    bool uploads; /* If it uploads, each profile needs a type, and a heap may come as two. */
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
