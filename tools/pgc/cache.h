/* The compile cache: a folder for each entry, which appears whole or not at all.
 *
 * Any number of processes may share it. One that uses an entry holds a shared lock on its folder,
 * and an entry is removed only under an exclusive one. No trouble with the cache is an error. */
#ifndef PGC_TOOLS_PGC_CACHE_H
#define PGC_TOOLS_PGC_CACHE_H

#include "tools/pgc/command.h"

/* Both are NULL if there is no usable cache. */
typedef struct Cache {
    const char *entries;
    const char *runtime; /* where code generation keeps the compiled runtime */
} Cache;

Cache cache_open(const Job *job);

/* The folder of an intact entry, which stays for the life of the arena; NULL if there is none. */
const char *cache_find(Arena *arena, Cache cache, const char *key);

/* An empty folder to fill: in the cache if possible, else a temporary one. */
const char *cache_begin(Arena *arena, Cache cache, Diag *diag);
/* Makes `folder` the entry for `key` if it can, and evicts the least recently used entries that
 * are over the limit. Returns where the folder's files now are. */
const char *cache_commit(Arena *arena, Cache cache, const char *key, const char *folder);

#endif
