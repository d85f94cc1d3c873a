/* The finished profile: what prepare/ makes, and what deliver/ and the commands take. */
#ifndef PPU_PROFILE_FINISHED_H
#define PPU_PROFILE_FINISHED_H

#include "base/digest.h"
#include "profile/deployment.h"
#include "profile/type.h"

/* Owns the list, and borrows the names. */
struct ppu_source_names {
    const char **items;
    size_t count;
    size_t capacity;
};

struct ppu_sources_text {
    char text[256];
};
/* "cpu.out" or "cpu.out and 4 more". */
struct ppu_sources_text ppu_sources_text(const struct ppu_source_names *sources);

/* Tells an input by its content, so that it is known again under any name. */
struct ppu_input_id {
    struct ppu_digest digest;
    uint32_t occurrence; /* Among files with these bytes, from 1. */
    uint32_t part;       /* Among the file's profiles of one type, from 1; 0 marks a baseline. */
    uint64_t partner;    /* Tells the other side of a difference; 0 for none. */
};

struct ppu_input_ids {
    struct ppu_input_id *items;
    size_t count;
    size_t capacity;
};

/* Profiles are merged only with those of the same series. */
struct ppu_series {
    const struct ppu_deployment *deployment; /* Interned. */
    enum ppu_type type;
    enum ppu_variant variant;
};

static inline bool ppu_series_equal(const struct ppu_series *a, const struct ppu_series *b)
{
    return a->deployment == b->deployment && a->type == b->type && a->variant == b->variant;
}

int ppu_series_compare(const struct ppu_series *a, const struct ppu_series *b);

static inline uint64_t ppu_series_hash(const struct ppu_series *series)
{
    return ppu_hash_pair((uintptr_t)series->deployment,
                         (uint64_t)series->type << 8 | series->variant);
}

struct ppu_finished {
    struct ppu_profile *profile;
    struct ppu_series series;
    struct ppu_source_names sources;
    const char *capture_name; /* NULL unless it is a fresh capture. */
    size_t order;             /* The position of its first input. */
    size_t column;            /* The one to show. */
    size_t jobs;              /* The threads that work on it may take; 0 is as 1. */
    bool gives_allocations;   /* A heap profile that defaults to them, so it is HEAP_ALLOC too. */
    struct ppu_guess guess;   /* Of its first input, whatever -type says. */
    const char *format;       /* Of its first input. */

    /* Only for a receiver with a history. */
    struct ppu_input_ids inputs;
    uint64_t earlier_delivery;
    struct ppu_digest chain; /* Of all its inputs in order, which is journal 1's key. */

    struct ppu_buffer product; /* For the receiver. */
};

void ppu_finished_free(struct ppu_finished *finished);
/* Appends the sources and inputs of `from`. */
ppu_status ppu_finished_add_origins(struct ppu_finished *to, const struct ppu_finished *from,
                                    struct ppu_error *err) PPU_MUST_CHECK;
/* Fills a zeroed `copy` with all but the product. The caller frees it, on failure too. */
ppu_status ppu_finished_copy(const struct ppu_finished *finished, struct ppu_finished *copy,
                             struct ppu_error *err) PPU_MUST_CHECK;

/* One profile in an object of a bucket, as it was read. */
struct ppu_object_part {
    struct ppu_series series;
    struct ppu_input_id id;
    int64_t time_nanos;
    bool gives_allocations;
};

struct ppu_object_parts {
    struct ppu_object_part *items;
    size_t count;
    size_t capacity;
};

struct ppu_deployment_finder {
    const struct ppu_deployment *(*find)(void *context, struct ppu_bytes identity);
    void *context;
};

/* What a receiver's history knows of objects. Each call gets the receiver's context. */
struct ppu_object_history {
    /* True, with its parts, if all that is in the object has arrived. May run beside the others. */
    bool (*find_arrived)(void *context, const struct ppu_digest *object,
                         struct ppu_deployment_finder finder, struct ppu_object_parts *parts);
    ppu_status (*add)(void *context, const struct ppu_digest *object,
                      const struct ppu_object_parts *parts, struct ppu_error *err);
    /* Takes the place of `commit` for a part that was found. */
    ppu_status (*commit_arrived)(void *context, const struct ppu_object_part *part,
                                 const char *source, struct ppu_error *err);
};

/* Whatever takes finished profiles. */
struct ppu_receiver {
    void *context;
    bool uploads; /* Then every profile needs a type, and one that has two comes twice. */
    /* Runs on several threads at once. May be NULL. */
    ppu_status (*process)(void *context, struct ppu_finished *finished,
                          const struct ppu_notes *notes, struct ppu_error *err);
    /* Runs on one thread at a time, and may take things out of the profile. Profiles that needed
     * symbols can come later than their `order`. */
    ppu_status (*commit)(void *context, struct ppu_finished *finished, struct ppu_error *err);
    /* NULL without a history. Gives 0 for an input that no earlier run delivered, else a number
     * that it shares with the inputs that it was merged with. Thread-safe. */
    uint64_t (*earlier_delivery)(void *context, const struct ppu_series *series,
                                 const struct ppu_input_id *input);
    const struct ppu_object_history *objects; /* NULL without a history. */
};

#endif
