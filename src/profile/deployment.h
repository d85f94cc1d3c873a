/* A deployment says whose profile it is, by a service and its labels. */
#ifndef PPU_PROFILE_DEPLOYMENT_H
#define PPU_PROFILE_DEPLOYMENT_H

#include "base/alloc.h"
#include "base/arena.h"
#include "base/buffer.h"
#include "base/index.h"
#include "base/json.h"

struct ppu_pair {
    const char *name;
    const char *value;
};

PPU_NAMED_ARRAY(ppu_pairs, struct ppu_pair);

/* Returns the value, or "" if there is none. */
const char *ppu_pairs_get(const struct ppu_pairs *pairs, const char *name);
/* Returns a new JSON object, or NULL when out of memory. */
json_t *ppu_pairs_json(const struct ppu_pairs *pairs);

struct ppu_deployment {
    const char *project; /* It is set only in the API's messages. */
    const char *service;
    struct ppu_pairs labels;
    const char *identity; /* ppu_deployments_derive sets it. */
};

/* Returns one word that tells it from other deployments, in a run and in a journal. Labels that
 * flags give to all are not in it, so that a rerun with other flags repeats nothing. */
static inline const char *ppu_deployment_identity(const struct ppu_deployment *deployment)
{
    return deployment->identity ? deployment->identity : deployment->service;
}

/* Appends SERVICE,NAME=VALUE,... with the labels sorted and percent-encoded. */
void ppu_deployment_spell(const struct ppu_deployment *deployment, struct ppu_buffer *out);

/* Orders by service and then by labels. Either may be NULL, if both are. */
int ppu_deployment_compare(const struct ppu_deployment *a, const struct ppu_deployment *b);

/* The set keeps each deployment once, so that equal ones have equal pointers. */
struct ppu_deployments {
    PPU_KEYED_ARRAY(struct ppu_deployment *) all;
    struct ppu_arena texts;
};

/* Returns the deployment that equals `model`, whatever the order of its labels. It lives as long as
 * the set. This and the next two return NULL when out of memory. */
const struct ppu_deployment *ppu_deployments_intern(struct ppu_deployments *set,
                                                    const struct ppu_deployment *model);
/* Interns `own` with the labels of `usual` that it lacks, and with itself as the identity. `usual`
 * may be NULL. */
const struct ppu_deployment *ppu_deployments_derive(struct ppu_deployments *set,
                                                    const struct ppu_deployment *usual,
                                                    const struct ppu_deployment *own);
/* Does as ppu_deployments_derive, with `own` parsed from an identity. */
const struct ppu_deployment *ppu_deployments_revive(struct ppu_deployments *set,
                                                    const struct ppu_deployment *usual,
                                                    struct ppu_bytes identity);
void ppu_deployments_free(struct ppu_deployments *set);

#endif
