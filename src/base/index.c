#include "base/index.h"

#include "base/alloc.h"

void ppu_index_free(struct ppu_index *index)
{
    free(index->slots);
    *index = (struct ppu_index){0};
}

bool ppu_index_grow(struct ppu_index *index, size_t more)
{
    if (more >= INT32_MAX - index->count) {
        return false;
    }
    size_t size = 16;
    while (size <= (index->count + more) * 2) {
        size *= 2;
    }
    struct ppu_index grown = {.slots = ppu_calloc(size, sizeof *grown.slots), .mask = size - 1};
    if (!grown.slots) {
        return false;
    }
    for (size_t i = 0; index->slots && i <= index->mask; i++) {
        if (index->slots[i].id_plus_one) {
            ppu_index_add(&grown, index->slots[i].hash, index->slots[i].id_plus_one - 1);
        }
    }
    free(index->slots);
    *index = grown;
    return true;
}

static struct ppu_map_entry *find_entry(const struct ppu_map *map, uint64_t key)
{
    struct ppu_probe probe = ppu_index_probe(&map->index, ppu_hash_pair(key, 0));
    for (uint32_t id; ppu_index_next(&map->index, &probe, &id);) {
        if (map->entries[id].key == key) {
            return &map->entries[id];
        }
    }
    return NULL;
}

bool ppu_map_get(const struct ppu_map *map, uint64_t key, uint32_t *value)
{
    const struct ppu_map_entry *entry = find_entry(map, key);
    if (entry) {
        *value = entry->value;
    }
    return entry != NULL;
}

uint32_t ppu_map_value(const struct ppu_map *map, uint64_t key)
{
    const struct ppu_map_entry *entry = find_entry(map, key);
    return entry ? entry->value : 0;
}

bool ppu_map_has(const struct ppu_map *map, uint64_t key)
{
    return find_entry(map, key) != NULL;
}

bool ppu_map_put(struct ppu_map *map, uint64_t key, uint32_t value)
{
    struct ppu_map_entry *entry = find_entry(map, key);
    if (entry) {
        entry->value = value;
        return true;
    }
    size_t count = map->index.count;
    if (!ppu_index_reserve(&map->index, 1) ||
        (count == map->capacity &&
         !ppu_array_grow(&map->entries, &map->capacity, count, 1, sizeof *map->entries))) {
        return false;
    }
    map->entries[count] = (struct ppu_map_entry){key, value};
    ppu_index_add(&map->index, ppu_hash_pair(key, 0), (uint32_t)count);
    return true;
}

void ppu_map_free(struct ppu_map *map)
{
    ppu_index_free(&map->index);
    free(map->entries);
    *map = (struct ppu_map){0};
}

void ppu_keyed_free(void *array)
{
    /* In every such array the map comes first, and the items follow it. */
    ppu_map_free(array);
    ppu_drop_memory((struct ppu_map *)array + 1);
    memset(array, 0, sizeof(PPU_KEYED_ARRAY(char)));
}
