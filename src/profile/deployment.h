/* Whose profile it is: a service and its labels. */
#ifndef PPU_PROFILE_DEPLOYMENT_H
#define PPU_PROFILE_DEPLOYMENT_H

#include "base/alloc.h"
#include "base/arena.h"
#include "base/index.h"

struct ppu_pair {
    const char *name;
    const char *value;
};

struct ppu_pairs {
    struct ppu_pair *items;
    size_t count;
    size_t capacity;
};

/* The value, or "" if there is none. */
const char *ppu_pairs_get(const struct ppu_pairs *pairs, const char *name);

struct ppu_deployment {
    const char *project; /* Only in the API's messages. */
    const char *service;
    struct ppu_pairs labels;
};

/* By service and then by labels. Either may be NULL, if both are. */
int ppu_deployment_compare(const struct ppu_deployment *a, const struct ppu_deployment *b);

/* Each deployment once, so that equal ones have equal pointers. Zeroed is empty. */
struct ppu_deployments {
    PPU_ARRAY(struct ppu_deployment *) all;
    struct ppu_index index;
    struct ppu_arena texts;
};

/* The deployment that equals `model`, whatever the order of its labels. It lives as long as the
 * set. NULL when out of memory. */
const struct ppu_deployment *ppu_deployments_intern(struct ppu_deployments *set,
                                                    const struct ppu_deployment *model);
void ppu_deployments_free(struct ppu_deployments *set);

#endif
