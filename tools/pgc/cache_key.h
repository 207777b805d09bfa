/* What decides the bytes of a compiled library. File names and times play no part. */
#ifndef PGC_TOOLS_PGC_CACHE_KEY_H
#define PGC_TOOLS_PGC_CACHE_KEY_H

#include "tools/pgc/steps.h"

/* 32 hex digits, for `program` as it is before the passes. */
const char *cache_key(Job *job, Passes passes, const Program *program);

#endif
