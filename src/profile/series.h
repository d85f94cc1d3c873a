/* Says which profiles belong together, and how an upload refers to the inputs that it holds. */
#ifndef PPU_PROFILE_SERIES_H
#define PPU_PROFILE_SERIES_H

#include "profile/deployment.h"
#include "profile/type.h"

/* Profiles are combined only with those of the same series. */
struct ppu_series {
    const struct ppu_deployment *deployment; /* It is interned, so its pointer can be compared. */
    enum ppu_type type;
    enum ppu_variant variant;
};

static inline bool ppu_series_equal(const struct ppu_series *a, const struct ppu_series *b)
{
    return a->deployment == b->deployment && a->type == b->type && a->variant == b->variant;
}

static inline int ppu_series_compare(const struct ppu_series *a, const struct ppu_series *b)
{
    int order = ppu_deployment_compare(a->deployment, b->deployment);
    order = order ? order : PPU_COMPARE(a->type, b->type);
    return order ? order : PPU_COMPARE(a->variant, b->variant);
}

static inline uint64_t ppu_series_hash(const struct ppu_series *series)
{
    return ppu_hash_pair((uintptr_t)series->deployment,
                         (uint64_t)series->type << 8 | series->variant);
}

/* Stands for a baseline that was not recorded. */
#define PPU_UNKNOWN_BASELINE UINT64_MAX

/* A span is the part of a process's life that the growth of a counter covers. It is zeroed for what
 * is no counter. */
struct ppu_span {
    uint64_t baseline; /* The snapshot with this id was subtracted. 0 means the whole life. */
    uint64_t process;  /* The id of one of its snapshots names the process from run to run. */
    uint64_t evidence; /* This hashes its binary, addresses and instance. */
    int64_t from_nanos;
    int64_t to_nanos;
    int64_t total; /* The counter had this total at the end. */
    enum ppu_variant variant;
};

struct ppu_input_ref {
    uint64_t id; /* It follows from the content, so it is the same under any name or compression. */
    struct ppu_span span;
};

PPU_NAMED_ARRAY(ppu_input_refs, struct ppu_input_ref);

#endif
