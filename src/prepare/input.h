/* An input is one profile as it was read. Its record stays in memory for the whole run, and the
 * profile itself is soon added to a sum, finished, or put into the spool. */
#ifndef PPU_PREPARE_INPUT_H
#define PPU_PREPARE_INPUT_H

#include "base/digest.h"
#include "base/spool.h"
#include "profile/series.h"

/* A column is a level, which is what there was at one moment, or else a flow, which is an amount or
 * a counter (ppu_column_is_level). These values make a mask. */
enum ppu_columns { PPU_LEVELS = 1, PPU_FLOWS = 2 };

/* Evidence tells which process a snapshot is of. The hashes are fingerprints, and 0 if unknown. */
struct ppu_evidence {
    uint64_t program;  /* This hashes the name of the main binary, without its folder. */
    uint64_t build;    /* This hashes the binary's path and build id. */
    uint64_t instance; /* This hashes what {instance} or the URL says. */
    uint64_t address;  /* The main binary is loaded here. */
    uint64_t vdso;     /* The kernel's own mapping lies here. */
    int64_t taken;     /* This is its own time if it has one, since a path's time is coarser. */
    int64_t total;     /* Its counter adds up to this. */
    int64_t level;     /* The column that decides its type adds up to this. */
    uint8_t form; /* This is twice its format's number, plus 1 for Go's allocs. It is below 64. */
    bool has_only_file_time;
    bool is_of_test; /* A Go test wrote it, as it does when it ends. */
};

struct ppu_input {
    struct ppu_series series;
    const char *name;
    const char *format;
    const char *url; /* It was fetched from here, unless this is NULL. */
    uint64_t id;
    uint64_t object;    /* This is the key of the bucket's object that holds it, or 0. */
    int64_t time_nanos; /* This is the time in its path, else its own, else its file's. */
    int64_t duration_nanos;
    size_t order; /* Its file has this position in the walk. */
    struct ppu_guess guess;

    uint8_t columns; /* This is a mask of enum ppu_columns. A duplicate has none. */
    bool is_counter; /* Its flows count since its process began. Else they are amounts. */
    bool is_final;   /* A store holds it, or we combined it, so it is no counter. */
    bool is_empty;
    bool has_own_time;
    bool is_copy;  /* An earlier input has the same content, so admit.c drops this one. */
    bool is_added; /* It was added to its group's sum as it was read. */
    /* It has no profile: its record is from the journal, or is that of a further chunk. */
    bool is_only_id;
    bool may_give_allocations; /* It is a heap profile whose type nobody has stated. */
    bool gives_allocations;    /* It is also about its allocations, as Go's allocs is. */
    bool is_needed_again;      /* A later run cannot do without reading it. */

    struct ppu_evidence evidence;
    uint32_t process;                 /* Processes count from 1 in each series, and 0 is unknown. */
    struct ppu_input *next_duplicate; /* That input is the same snapshot in another form. */

    struct ppu_profile *profile;  /* It is NULL once it has been passed on. */
    struct ppu_buffer serialized; /* This holds the counters and then the profile, until spooled. */
    struct ppu_extent spooled;
    struct ppu_extent counters;
};

PPU_NAMED_ARRAY(ppu_inputs, struct ppu_input);

/* A range points at inputs that lie elsewhere, and keeps them in an order of its own. */
struct ppu_input_range {
    struct ppu_input **items;
    size_t count;
};

void ppu_inputs_free(struct ppu_inputs *inputs);

/* Takes the inputs of one process off the front of `rest`, which is sorted by process. */
static inline struct ppu_input_range ppu_cut_process(struct ppu_input_range *rest)
{
    struct ppu_input_range first = {rest->items, 0};
    while (first.count < rest->count &&
           first.items[first.count]->process == first.items[0]->process) {
        first.count++;
    }
    *rest = (struct ppu_input_range){rest->items + first.count, rest->count - first.count};
    return first;
}

/* Tells whether the input is an amount whose meaning no other input can change. Then it can be
 * added to its sum at once. */
static inline bool ppu_is_plain_amount(const struct ppu_input *input)
{
    return input->columns == PPU_FLOWS && !input->is_counter && !input->evidence.vdso &&
           !ppu_type_is_level(input->series.type);
}

/* Marks the profile's mappings with the server at which their addresses hold, if there is one. */
ppu_status ppu_input_apply_url(const struct ppu_input *input, struct ppu_profile *profile,
                               struct ppu_error *err) PPU_MUST_CHECK;
/* Replaces the profile with its bytes for the spool. Any thread may do this. */
ppu_status ppu_input_serialize(struct ppu_input *input, struct ppu_error *err) PPU_MUST_CHECK;
/* Moves those bytes into the spool. */
ppu_status ppu_input_spool(struct ppu_input *input, struct ppu_spool *spool, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Gives the profile: the one in memory, which the input then no longer has, else a spooled copy. */
ppu_status ppu_input_take_profile(struct ppu_input *input, const struct ppu_spool *spool,
                                  struct ppu_profile **profile, struct ppu_error *err)
    PPU_MUST_CHECK;
/* Tells whether no counter of any stack is lower in `later`. */
ppu_status ppu_counters_never_fall(const struct ppu_input *earlier, const struct ppu_input *later,
                                   const struct ppu_spool *spool, bool *never_fall,
                                   struct ppu_error *err) PPU_MUST_CHECK;

/* Tells whether the address is one that the kernel chose at random, so that no two processes share
 * it. Where that is switched off, the vDSO lies just below the top of the address space. */
static inline bool ppu_is_random_vdso(uint64_t address)
{
    return address && (address >> 24 & 0x7fffff) != 0x7ffff7;
}

/* Snapshots with different keys are of different processes. */
static inline uint64_t ppu_evidence_key(const struct ppu_evidence *evidence)
{
    uint64_t key = ppu_is_random_vdso(evidence->vdso) ? evidence->program : evidence->build;
    key = ppu_fingerprint_number(evidence->vdso, ppu_fingerprint_number(evidence->address, key));
    return ppu_fingerprint_number(evidence->instance, key);
}

/* Returns the gap in time. Profiles that claim one time may still differ in their paths' times. */
static inline int64_t ppu_time_between(const struct ppu_input *a, const struct ppu_input *b)
{
    bool by_path = a->evidence.taken == b->evidence.taken;
    int64_t first = PPU_MAX(by_path ? a->time_nanos : a->evidence.taken, 0);
    int64_t second = PPU_MAX(by_path ? b->time_nanos : b->evidence.taken, 0);
    return first < second ? second - first : first - second;
}

#endif
