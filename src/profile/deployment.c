#include "profile/deployment.h"

const char *ppu_pairs_get(const struct ppu_pairs *pairs, const char *name)
{
    for (size_t i = 0; i < pairs->count; i++) {
        if (strcmp(pairs->items[i].name, name) == 0) {
            return pairs->items[i].value;
        }
    }
    return "";
}

int ppu_deployment_compare(const struct ppu_deployment *a, const struct ppu_deployment *b)
{
    if (a == b) {
        return 0;
    }
    int order = strcmp(a->service, b->service);
    for (size_t i = 0; !order && i < PPU_MIN(a->labels.count, b->labels.count); i++) {
        order = strcmp(a->labels.items[i].name, b->labels.items[i].name);
        order = order ? order : strcmp(a->labels.items[i].value, b->labels.items[i].value);
    }
    return order ? order : PPU_COMPARE(a->labels.count, b->labels.count);
}

static uint64_t hash_text(const char *text, uint64_t salt)
{
    return ppu_hash_bytes(text, strlen(text), salt);
}

static uint64_t hash_of(const struct ppu_deployment *deployment)
{
    uint64_t hash = hash_text(deployment->service, 0);
    for (size_t i = 0; i < deployment->labels.count; i++) {
        const struct ppu_pair *label = &deployment->labels.items[i];
        hash += hash_text(label->value, hash_text(label->name, 0));
    }
    return hash;
}

static bool are_equal(const struct ppu_deployment *a, const struct ppu_deployment *b)
{
    bool equal = strcmp(a->service, b->service) == 0 && a->labels.count == b->labels.count;
    for (size_t i = 0; equal && i < a->labels.count; i++) {
        const struct ppu_pair *label = &a->labels.items[i];
        equal = strcmp(label->value, ppu_pairs_get(&b->labels, label->name)) == 0;
    }
    return equal;
}

/* One allocation holds the deployment and its list of labels. */
static struct ppu_deployment *copy_of(const struct ppu_deployment *model, struct ppu_arena *texts)
{
    size_t count = model->labels.count;
    PPU_AUTO_FREE struct ppu_deployment *copy =
        ppu_calloc(1, sizeof *copy + count * sizeof(struct ppu_pair));
    if (!copy) {
        return NULL;
    }
    copy->labels = (struct ppu_pairs){(struct ppu_pair *)(copy + 1), count, count};
    copy->service = ppu_arena_copy(texts, ppu_bytes_of(model->service));
    bool whole = copy->service != NULL;
    for (size_t i = 0; whole && i < count; i++) {
        struct ppu_pair *label = &copy->labels.items[i];
        label->name = ppu_arena_copy(texts, ppu_bytes_of(model->labels.items[i].name));
        label->value = ppu_arena_copy(texts, ppu_bytes_of(model->labels.items[i].value));
        whole = label->name && label->value;
    }
    return whole ? PPU_TAKE(copy) : NULL;
}

const struct ppu_deployment *ppu_deployments_intern(struct ppu_deployments *set,
                                                    const struct ppu_deployment *model)
{
    if (!ppu_index_reserve(&set->index, 1) || !PPU_RESERVE(set->all, 1)) {
        return NULL;
    }
    struct ppu_probe probe = ppu_index_probe(&set->index, hash_of(model));
    for (uint32_t id; ppu_index_next(&set->index, &probe, &id);) {
        if (are_equal(set->all.items[id], model)) {
            return set->all.items[id];
        }
    }
    struct ppu_deployment *copy = copy_of(model, &set->texts);
    if (copy) {
        ppu_index_insert(&set->index, &probe, (uint32_t)set->all.count);
        set->all.items[set->all.count++] = copy;
    }
    return copy;
}

void ppu_deployments_free(struct ppu_deployments *set)
{
    for (size_t i = 0; i < set->all.count; i++) {
        free(set->all.items[i]);
    }
    free(set->all.items);
    ppu_index_free(&set->index);
    ppu_arena_free(&set->texts);
    *set = (struct ppu_deployments){0};
}
