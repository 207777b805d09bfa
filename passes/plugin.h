/* Plugins: shared libraries that add passes and ops.
 *
 *     PGC_PLUGIN(registry) {
 *         registry_add_pass(registry, &my_pass);
 *         registry_place(registry, "my_pass", PLACE_AFTER, "conv_bn_fuse");
 *     }
 *
 * Within one ABI version nothing changes its meaning or layout. Functions may be added, and so may
 * enum values and the fields of Pass, OpDef and Target, at the end. */
#ifndef PGC_PASSES_PLUGIN_H
#define PGC_PASSES_PLUGIN_H

#include "passes/pass.h"

enum { PGC_PLUGIN_ABI = 1 };

/* The passes and ops that pipelines and programs may name. A mistake in any of the calls below is
 * recorded as an error, which fails the loading of the plugin. */
typedef struct Registry Registry;

/* What `pass` points to must outlive the registry. */
#define registry_add_pass(registry, pass) registry_add_sized_pass(registry, pass, sizeof(Pass))
void registry_add_sized_pass(Registry *registry, const Pass *pass, size_t size);

typedef enum Placement { PLACE_AT, PLACE_BEFORE, PLACE_AFTER } Placement;

/* Puts `passes`, written as for --passes, into the default pipeline: before or after each run of
 * the pass `anchor`, or at one of these points:
 *
 *   start        the program as it was read
 *   composites   simplified, with ops such as relu and softmax still whole
 *   primitives   decomposed and simplified again, in the source's layout
 *   kernels      every op is in a fused kernel, which has no schedule yet
 *   end          scheduled, with its memory planned */
void registry_place(Registry *registry, const char *passes, Placement placement,
                    const char *anchor);

OpSet *registry_ops(const Registry *registry);

/* What a plugin exports, as `pgc_plugin`. The version comes first in every ABI. */
typedef struct PluginEntry {
    int abi;
    void (*install)(Registry *registry);
} PluginEntry;

#define PGC_PLUGIN(registry)                                                    \
    static void pgc_install(Registry *(registry));                              \
    extern const PluginEntry pgc_plugin __attribute__((visibility("default"))); \
    const PluginEntry pgc_plugin = {PGC_PLUGIN_ABI, pgc_install};               \
    static void pgc_install(Registry *(registry))

#endif
