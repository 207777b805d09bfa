/* A hash map from byte strings to pointers. Keys are copied. */
#ifndef PGC_IR_SUPPORT_MAP_H
#define PGC_IR_SUPPORT_MAP_H

#include "ir/support/arena.h"

typedef struct Map Map;

Map *map_create(Arena *arena);

/* The place for `key`'s value, which starts as NULL. It is valid until the next insertion. */
void **map_slot(Map *map, const void *key, size_t size);

/* The value under `key`, or NULL. */
void *map_find(const Map *map, const void *key, size_t size);

/* The same, with a terminated string as the key. */
void *map_get(const Map *map, const char *key);
void map_put(Map *map, const char *key, void *value);

#endif
