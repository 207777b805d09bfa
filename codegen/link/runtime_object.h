/* The runtime as an object file: taken from the cache, or compiled in the background. */
#ifndef PGC_CODEGEN_LINK_RUNTIME_OBJECT_H
#define PGC_CODEGEN_LINK_RUNTIME_OBJECT_H

#include "codegen/link/toolchain.h"
#include "ir/core/target.h"

typedef struct RuntimeObject {
    const char *path;   /* in the scratch folder; complete after runtime_object_finish */
    const char *cached; /* NULL without a cache */
    Process *compiler;  /* NULL if the cache had it */
} RuntimeObject;

/* Also puts the runtime's headers under runtime/ in the scratch folder. `cache` may be NULL. */
MUST_USE bool runtime_object_start(Toolchain *toolchain, const Target *target, const char *cache,
                                   RuntimeObject *object, Diag *diag);
MUST_USE bool runtime_object_finish(const Toolchain *toolchain, const RuntimeObject *object,
                                    Diag *diag);

#endif
