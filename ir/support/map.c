#include "ir/support/map.h"

#include <string.h>
#include <xxhash.h>

typedef struct Entry {
    uint64_t hash;
    const void *key; /* NULL in a free entry */
    size_t size;
    void *value;
} Entry;

struct Map {
    Arena *arena;
    Entry *entries;
    size_t count, capacity; /* a power of two, at least twice the count */
};

Map *map_create(Arena *arena) {
    Map *map = NEW(arena, Map);
    *map = (Map){.arena = arena, .entries = NEW_ARRAY(arena, Entry, 16), .capacity = 16};
    return map;
}

static Entry *probe(const Map *map, uint64_t hash, const void *key, size_t size) {
    for (size_t i = hash;; i++) {
        Entry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->key) return entry;
        if (entry->hash == hash && entry->size == size && !memcmp(entry->key, key, size))
            return entry;
    }
}

static void grow(Map *map) {
    Map old = *map;
    map->capacity *= 2;
    map->entries = NEW_ARRAY(map->arena, Entry, map->capacity);
    for (const Entry *entry = old.entries; entry < old.entries + old.capacity; entry++)
        if (entry->key) *probe(map, entry->hash, entry->key, entry->size) = *entry;
}

void **map_slot(Map *map, const void *key, size_t size) {
    if (2 * map->count >= map->capacity) grow(map);
    uint64_t hash = XXH3_64bits(key, size);
    Entry *entry = probe(map, hash, key, size);
    if (!entry->key) {
        *entry = (Entry){hash, arena_copy(map->arena, key, size), size, NULL};
        map->count++;
    }
    return &entry->value;
}

void *map_find(const Map *map, const void *key, size_t size) {
    return probe(map, XXH3_64bits(key, size), key, size)->value;
}

void *map_get(const Map *map, const char *key) { return map_find(map, key, strlen(key)); }

void map_put(Map *map, const char *key, void *value) { *map_slot(map, key, strlen(key)) = value; }
