/* The registry, as its owner sees it. Wherever one is only read, NULL stands for the built-in
 * passes alone. */
#ifndef PGC_PASSES_REGISTRY_H
#define PGC_PASSES_REGISTRY_H

#include "ir/support/file.h"
#include "passes/plugin.h"

/* Its errors go to `diag`. */
Registry *registry_create(Arena *arena, Diag *diag);

/* The plugin stays loaded for the life of the registry's arena. */
MUST_USE bool registry_load_plugin(Registry *registry, const char *path);
/* The contents of each plugin's file; empty past the last. */
Bytes registry_plugin_file(const Registry *registry, int index);

/* Built-in passes come first; NULL past the last. */
const Pass *registry_pass(const Registry *registry, int index);
bool pass_is_built_in(const Pass *pass);
/* The suffix `_pass` is optional. A plugin's pass hides a built-in one of the same name, which this
 * prefix finds. NULL on an error, which suggests the nearest name. */
#define BUILT_IN_PASS_PREFIX "pgc_"
const Pass *registry_find_pass(const Registry *registry, const char *name, Diag *diag);
/* What was placed there, as text; NULL past the last. */
const char *registry_placed(const Registry *registry, Placement placement, const char *anchor,
                            int index);

/* Every pass with its options and their help, and the points of the default pipeline. */
void registry_describe(Text *text, const Registry *registry);

#endif
