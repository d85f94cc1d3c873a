/* Keeps each deployment once, so that the rest of the code compares them by pointer. Two are equal
 * if they have the same service and the same labels, in any order. */
#include "profile/deployment.h"

#include "base/text.h"

static const struct ppu_pair *find_pair(const struct ppu_pairs *pairs, const char *name)
{
    for (size_t i = 0; i < pairs->count; i++) {
        if (strcmp(pairs->items[i].name, name) == 0) {
            return &pairs->items[i];
        }
    }
    return NULL;
}

const char *ppu_pairs_get(const struct ppu_pairs *pairs, const char *name)
{
    const struct ppu_pair *pair = find_pair(pairs, name);
    return pair ? pair->value : "";
}

json_t *ppu_pairs_json(const struct ppu_pairs *pairs)
{
    PPU_AUTO_JSON *object = json_object();
    for (size_t i = 0; i < pairs->count; i++) {
        PPU_AUTO_JSON *name = ppu_json_cstring(pairs->items[i].name);
        if (json_object_set_new(object, json_string_value(name),
                                ppu_json_cstring(pairs->items[i].value)) != 0) {
            return NULL;
        }
    }
    return PPU_TAKE(object);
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

void ppu_deployment_spell(const struct ppu_deployment *deployment, struct ppu_buffer *out)
{
    const struct ppu_pairs *labels = &deployment->labels;
    ppu_escape_url(out, ppu_bytes_of(deployment->service), "-._");
    const char *last = NULL;
    for (size_t written = 0; written < labels->count; written++) {
        const struct ppu_pair *next = NULL;
        for (const struct ppu_pair *label = labels->items; label < labels->items + labels->count;
             label++) {
            bool is_due = !last || strcmp(label->name, last) > 0;
            next = is_due && (!next || strcmp(label->name, next->name) < 0) ? label : next;
        }
        if (next) {
            last = next->name;
            ppu_buffer_putc(out, ',');
            ppu_escape_url(out, ppu_bytes_of(next->name), "-");
            ppu_buffer_putc(out, '=');
            ppu_escape_url(out, ppu_bytes_of(next->value), "-._:+");
        }
    }
}

/* The labels' hashes are added, so that their order does not count. */
static uint64_t hash_of(const struct ppu_deployment *deployment)
{
    uint64_t hash = ppu_hash_text(ppu_bytes_of(deployment->service), 0);
    for (size_t i = 0; i < deployment->labels.count; i++) {
        const struct ppu_pair *label = &deployment->labels.items[i];
        hash += ppu_hash_cstring(label->value, ppu_hash_cstring(label->name, 0));
    }
    return hash;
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
    copy->identity = model->identity ? ppu_arena_copy(texts, ppu_bytes_of(model->identity)) : NULL;
    bool whole = copy->service && (copy->identity || !model->identity);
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
    struct ppu_deployment **known = PPU_FIND_OR_PUSH(set->all, hash_of(model), NULL);
    if (known && !*known) {
        *known = copy_of(model, &set->texts);
    }
    return known ? *known : NULL;
}

const struct ppu_deployment *ppu_deployments_derive(struct ppu_deployments *set,
                                                    const struct ppu_deployment *usual,
                                                    const struct ppu_deployment *own)
{
    size_t inherited = usual ? usual->labels.count : 0;
    PPU_AUTO_FREE struct ppu_pair *labels =
        ppu_calloc(own->labels.count + inherited, sizeof *labels);
    PPU_AUTO_BUFFER identity = {0};
    ppu_deployment_spell(own, &identity);
    struct ppu_deployment model = {
        .service = own->service, .labels.items = labels, .identity = ppu_buffer_text(&identity)};
    if (!labels || identity.failed) {
        return NULL;
    }
    for (size_t i = 0; i < own->labels.count + inherited; i++) {
        struct ppu_pair label = i < own->labels.count ? own->labels.items[i]
                                                      : usual->labels.items[i - own->labels.count];
        if (!find_pair(&model.labels, label.name)) {
            labels[model.labels.count++] = label;
        }
    }
    return ppu_deployments_intern(set, &model);
}

static const char *unescaped(struct ppu_arena *texts, struct ppu_bytes text)
{
    PPU_AUTO_BUFFER plain = {0};
    ppu_unescape_url(&plain, text);
    return plain.failed ? NULL : ppu_arena_copy(texts, ppu_buffer_bytes(&plain));
}

const struct ppu_deployment *ppu_deployments_revive(struct ppu_deployments *set,
                                                    const struct ppu_deployment *usual,
                                                    struct ppu_bytes identity)
{
    PPU_AUTO(ppu_arena_free) struct ppu_arena texts = {0};
    struct ppu_deployment own = {.service = unescaped(&texts, ppu_bytes_cut(&identity, ','))};
    bool whole = own.service != NULL;
    while (whole && identity.size) {
        struct ppu_bytes value = ppu_bytes_cut(&identity, ',');
        struct ppu_pair label = {.name = unescaped(&texts, ppu_bytes_cut(&value, '='))};
        label.value = unescaped(&texts, value);
        whole = label.name && label.value && PPU_PUSH(own.labels, label);
    }
    const struct ppu_deployment *revived = whole ? ppu_deployments_derive(set, usual, &own) : NULL;
    free(own.labels.items);
    return revived;
}

void ppu_deployments_free(struct ppu_deployments *set)
{
    for (size_t i = 0; i < set->all.count; i++) {
        free(set->all.items[i]);
    }
    ppu_keyed_free(&set->all);
    ppu_arena_free(&set->texts);
}
