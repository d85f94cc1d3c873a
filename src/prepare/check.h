/* The stage that asks whether a well-formed profile can be true. */
#ifndef PPU_PREPARE_CHECK_H
#define PPU_PREPARE_CHECK_H

#include "profile/finished.h"

/* check_numbers.c, for each input. */

/* Drops a period or a duration that cannot be. `hz`, unless 0, stands in for a missing period. */
void ppu_check_header(struct ppu_profile *profile, enum ppu_type type, double hz,
                      const struct ppu_notes *notes);
/* Warns of more time than fits into the duration. */
void ppu_check_time_fits(const struct ppu_profile *profile, enum ppu_type type,
                         const struct ppu_notes *notes);
enum ppu_likelihood { PPU_UNLIKELY, PPU_LIKELY, PPU_CERTAIN };
/* Whether it is Go's difference of two heap snapshots, which bears no mark but its duration. */
enum ppu_likelihood ppu_check_heap_difference(const struct ppu_profile *profile);

/* check_names.c, for each finished profile. */
ppu_status ppu_check_names(const struct ppu_profile *profile, size_t column,
                           const struct ppu_notes *notes, struct ppu_error *err) PPU_MUST_CHECK;

/* check_growth.c, for the inputs together: snapshots of counters that only grow. */

enum { PPU_SKETCH_BUCKETS = 16 };

/* An input's cumulative counters, summed by a hash of their stacks. */
struct ppu_sketch {
    struct ppu_series series;
    const char *name; /* NULL if it has no such counters. */
    int64_t time_nanos;
    uint32_t program;
    uint32_t position;
    float buckets[PPU_SKETCH_BUCKETS];
};

struct ppu_sketches {
    struct ppu_sketch *items;
    size_t count;
    size_t capacity;
};

struct ppu_sketch ppu_sketch_of(const struct ppu_finished *part);
/* Sorts them. */
void ppu_check_growth(struct ppu_sketches *sketches, const struct ppu_notes *notes);

#endif
