/* A hash table that maps hashes to ids. The keys stay in the caller's own array, and the caller
 * compares them:
 *
 *     if (!ppu_index_reserve(&index, 1)) { out of memory }
 *     struct ppu_probe probe = ppu_index_probe(&index, hash);
 *     for (uint32_t id; ppu_index_next(&index, &probe, &id);) {
 *         if (same(items[id], key)) { return id; }
 *     }
 *     ppu_index_insert(&index, &probe, new_id);
 *
 * Zeroed is empty. A look-up that inserts nothing needs no reserve. */
#ifndef PPU_BASE_INDEX_H
#define PPU_BASE_INDEX_H

#include "base/error.h"
#include "base/hash.h"

#include <stdbool.h>

struct ppu_slot {
    uint32_t hash;
    uint32_t id_plus_one;
};

struct ppu_index {
    struct ppu_slot *slots;
    size_t mask;
    size_t count;
};

struct ppu_probe {
    uint32_t hash;
    size_t position;
};

void ppu_index_free(struct ppu_index *index);
bool ppu_index_grow(struct ppu_index *index, size_t more) PPU_MUST_CHECK;

PPU_MUST_CHECK static inline bool ppu_index_reserve(struct ppu_index *index, size_t more)
{
    return (index->slots && (index->count + more) * 2 <= index->mask) ||
           ppu_index_grow(index, more);
}

static inline struct ppu_probe ppu_index_probe(const struct ppu_index *index, uint64_t hash)
{
    return (struct ppu_probe){(uint32_t)hash, (uint32_t)hash & index->mask};
}

/* Yields each id whose hash matches. */
static inline bool ppu_index_next(const struct ppu_index *index, struct ppu_probe *probe,
                                  uint32_t *id)
{
    while (index->slots && index->slots[probe->position].id_plus_one) {
        struct ppu_slot slot = index->slots[probe->position];
        probe->position = (probe->position + 1) & index->mask;
        if (slot.hash == probe->hash) {
            *id = slot.id_plus_one - 1;
            return true;
        }
    }
    return false;
}

/* Only after ppu_index_next has returned false for this probe. */
static inline void ppu_index_insert(struct ppu_index *index, const struct ppu_probe *probe,
                                    uint32_t id)
{
    index->slots[probe->position] = (struct ppu_slot){probe->hash, id + 1};
    index->count++;
}

/* Gives another id to the key for which ppu_index_next has just returned true. */
static inline void ppu_index_replace(struct ppu_index *index, const struct ppu_probe *probe,
                                     uint32_t id)
{
    index->slots[(probe->position - 1) & index->mask].id_plus_one = id + 1;
}

/* Inserts without looking for an equal key. Needs a reserve. */
static inline void ppu_index_add(struct ppu_index *index, uint64_t hash, uint32_t id)
{
    struct ppu_probe probe = ppu_index_probe(index, hash);
    while (index->slots[probe.position].id_plus_one) {
        probe.position = (probe.position + 1) & index->mask;
    }
    ppu_index_insert(index, &probe, id);
}

static inline void ppu_index_prefetch(const struct ppu_index *index, uint64_t hash)
{
    if (index->slots) {
        __builtin_prefetch(&index->slots[(uint32_t)hash & index->mask]);
    }
}

/* A map from 64-bit keys (addresses, foreign ids) to 32-bit values. Zeroed is empty. */
struct ppu_map {
    struct ppu_index index;
    struct ppu_map_entry {
        uint64_t key;
        uint32_t value;
    } * entries;
    size_t capacity;
};

/* Leaves `*value` alone if the key is absent. */
bool ppu_map_get(const struct ppu_map *map, uint64_t key, uint32_t *value);
/* Gives 0 if the key is absent. */
uint32_t ppu_map_value(const struct ppu_map *map, uint64_t key);
bool ppu_map_has(const struct ppu_map *map, uint64_t key);
/* Adds or replaces. Returns false when out of memory. */
bool ppu_map_put(struct ppu_map *map, uint64_t key, uint32_t value) PPU_MUST_CHECK;
void ppu_map_free(struct ppu_map *map);

/* A growable array in which a 64-bit key finds each item. Zeroed is empty, and ppu_keyed_free takes
 * its address. Sorting it spoils the keys. */
#define PPU_KEYED_ARRAY(type)                                                                      \
    struct {                                                                                       \
        struct ppu_map positions;                                                                  \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

void ppu_keyed_free(void *array);

/* Points at the item with this key, or is NULL. */
#define PPU_FIND(array, key)                                                                       \
    __extension__({                                                                                \
        uint32_t ppu_position;                                                                     \
        (array).count &&ppu_map_get(&(array).positions, (key), &ppu_position)                      \
            ? &(array).items[ppu_position]                                                         \
            : NULL;                                                                                \
    })
/* Points at the item with this key. If there is none, the last argument is appended as that item.
 * It is NULL when out of memory. */
#define PPU_FIND_OR_PUSH(array, key, ...)                                                          \
    __extension__({                                                                                \
        uint64_t ppu_key = (key);                                                                  \
        __typeof__((array).items) ppu_item = PPU_FIND(array, ppu_key);                             \
        if (!ppu_item && PPU_RESERVE(array, 1) &&                                                  \
            ppu_map_put(&(array).positions, ppu_key, (uint32_t)(array).count)) {                   \
            ppu_item = &(array).items[(array).count++];                                            \
            *ppu_item = (__VA_ARGS__);                                                             \
        }                                                                                          \
        ppu_item;                                                                                  \
    })

#endif
