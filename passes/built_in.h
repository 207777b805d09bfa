/* The built-in passes, and the default pipeline. */
#ifndef PGC_PASSES_BUILT_IN_H
#define PGC_PASSES_BUILT_IN_H

#include "passes/pass.h"

/* In a fixed order; NULL past the last. */
const Pass *built_in_pass(int index);

/* A stretch of the default pipeline, and the point after it at which plugins may add passes. */
typedef struct Stage {
    const char *passes, *point;
} Stage;

/* Ends in a zeroed row. */
extern const Stage default_stages[];

/* One of Paddle's build-strategy switches. `default` and `build_strategy` are both the stages
 * without the passes of the switches that are off, and in `build_strategy` all start so. */
typedef struct Switch {
    const char *name;
    const char *passes; /* each between spaces */
    bool on_by_default;
    const char *when_on, *when_off; /* an option that it sets, as PASS.OPTION=VALUE */
    bool on_for_gpus;               /* by default, since it saves launches */
} Switch;

/* Ends in a zeroed row. */
extern const Switch switches[];

#endif
